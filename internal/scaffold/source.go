package scaffold

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/read/remote"
	"github.com/couplet-db/couplet/types"
)

func sourceKind(o types.DraftOptions) config.Kind {
	scheme, _, _ := strings.Cut(o.File, "://")
	switch {
	case len(o.Command) > 0:
		return config.Command
	case scheme == "postgres" || scheme == "postgresql":
		return config.Postgres
	case scheme == "mysql" || scheme == "mariadb":
		return config.MySQL
	case o.SourceTable != "" || o.SourceQuery != "":
		return config.SQLite
	}
	return config.FromFile
}

// serverURL is the URL of the source's server, if it has one.
func serverURL(o types.DraftOptions) string {
	if remote.IsURL(o.File) {
		return o.File
	}
	return ""
}

// sourceYAML is the YAML for the stream's source in the configuration at path.
func sourceYAML(o types.DraftOptions, path string) (yaml string, notes []string, err error) {
	kind := sourceKind(o)
	if kind != config.FromFile && kind != config.Command && o.SourceTable == "" && o.SourceQuery == "" {
		return "", nil, config.Errorf(0, "say what to read from that database, with --table or --query")
	}
	for _, local := range []*string{&o.File, &o.IdentityFile, &o.KnownHosts} {
		if *local, err = relativeTo(filepath.Dir(path), *local); err != nil {
			return "", nil, err
		}
	}
	var entries []string
	if kind == config.Command {
		entries = append(entries, "command: "+List(o.Command))
	}
	for _, entry := range [][2]string{
		{cmp.Or(string(kind), "file"), o.File}, {"table", o.SourceTable}, {"query", o.SourceQuery},
		{"format", o.Format}, {"delimiter", o.Delimiter}, {"encoding", o.Encoding}, {"sheet", o.Sheet},
		{"endpoint", o.Endpoint}, {"region", o.Region}, {"identity_file", o.IdentityFile}, {"known_hosts", o.KnownHosts},
	} {
		if key, value := entry[0], entry[1]; key != "query" && MayHoldSecret(value) {
			variable := Variable(o.Name + " " + key)
			entries = append(entries, fmt.Sprintf(`%s: "${%s}"`, key, variable))
			notes = append(notes, "the URL may hold a secret, so it was not written; give it to runs in the variable "+variable)
		} else if value != "" {
			entries = append(entries, key+": "+config.Quote(value))
		}
	}
	for _, entry := range []struct {
		given bool
		yaml  string
	}{
		{o.TokenVariable != "", "token: " + strconv.Quote("${"+o.TokenVariable+"}")},
		{len(o.Columns) > 0, "header: false"},
		{o.Skip != 0, "skip: " + strconv.Itoa(o.Skip)},
		{len(o.Nulls) > 0, "nulls: " + List(o.Nulls)},
		{o.Trim, "trim: true"},
	} {
		if entry.given {
			entries = append(entries, entry.yaml)
		}
	}
	return "{" + strings.Join(entries, ", ") + "}", notes, nil
}

// relativeTo spells a path such that it holds from dir. One outside dir is absolute, since .. goes astray through links.
func relativeTo(dir, path string) (string, error) {
	if path == "" || path == "-" || remote.IsURL(path) {
		return path, nil
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if inside, failure := filepath.Rel(dir, path); failure == nil && filepath.IsLocal(inside) && inside != "-" {
		return filepath.ToSlash(inside), err
	}
	return path, err
}
