module example.com/embed

go 1.27.0

require github.com/couplet-db/couplet v0.0.0

replace github.com/couplet-db/couplet => ../..
