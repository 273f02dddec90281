package pgtest

import (
	"os/exec"
	"path/filepath"
	"sync"
)

var program struct {
	once   sync.Once
	output []byte
	err    error
}

// Program returns the path of the couplet command, built once for the package. It goes with the server.
func Program(t T) string {
	t.Helper()
	path := filepath.Join(Server(t).Dir(), "couplet")
	program.once.Do(func() {
		program.output, program.err = exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, module+"/cmd/couplet").CombinedOutput()
	})
	if program.err != nil {
		t.Fatalf("%v\n%s", program.err, program.output)
	}
	return path
}

const module = "github.com/couplet-db/couplet"
