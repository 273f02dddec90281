// Package seed gives every property test its randomness. The seed comes from the commit's tree, so each change
// searches somewhere new, and a failure can be repeated even after a rebase. -rapid.seed overrides it, and 0 there picks one at random.
package seed

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// outsideCheckout is the seed where git knows no commit, as in a source archive.
const outsideCheckout = 1

// Value returns the seed, and logs the command that repeats the test with it.
func Value(t testing.TB) uint64 {
	t.Helper()
	test, _, _ := strings.Cut(t.Name(), "/")
	command := fmt.Sprintf("go test %s -run '^%s$' -rapid.seed %d", packageDir, test, chosen())
	if given("rapid.checks") {
		command += " -rapid.checks " + flag.Lookup("rapid.checks").Value.String()
	}
	t.Log("to repeat:", command)
	return chosen()
}

// Rand returns a generator with the seed. Different streams give independent sequences.
func Rand(t testing.TB, stream uint64) *rand.Rand {
	t.Helper()
	return rand.New(rand.NewPCG(Value(t), stream))
}

// Check is [rapid.Check] with the seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	Value(t)
	rapid.Check(t, property)
}

// chosen also hands the seed to rapid, which reads it only from its flags.
var chosen = sync.OnceValue(func() uint64 {
	value := flag.Lookup("rapid.seed").Value.(flag.Getter).Get().(uint64)
	if value == 0 && given("rapid.seed") {
		value = rand.Uint64()
	}
	value = cmp.Or(value, fromCommit(startDir))
	// The seed repeats a failure, so rapid need not leave a file in the checkout.
	for name, setting := range map[string]string{"rapid.seed": strconv.FormatUint(value, 10), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
	return value
})

func given(name string) (found bool) {
	flag.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

func fromCommit(dir string) uint64 {
	commit, err := exec.Command("git", "-C", dir, "rev-parse", "HEAD^{tree}").Output()
	if err != nil || len(commit) < 12 {
		return outsideCheckout
	}
	value, _ := strconv.ParseUint(string(commit[:12]), 16, 64)
	return cmp.Or(value, outsideCheckout)
}

// These are read before any test can change directory.
var (
	startDir, _ = os.Getwd()
	packageDir  = belowModule(startDir)
)

// belowModule spells a package's directory as go test takes it at the module's root.
func belowModule(dir string) string {
	for root := dir; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			return "." + filepath.ToSlash(strings.TrimPrefix(dir, root))
		}
	}
	return dir
}
