package seed

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestEachCommitHasItsOwnSeed(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	if got := fromCommit(dir); got != outsideCheckout {
		t.Errorf("outside a checkout the seed is %d, want %d", got, outsideCheckout)
	}
	git := func(args ...string) {
		t.Helper()
		settings := []string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"}
		if output, err := exec.Command("git", append(settings, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	git("init")
	git("commit", "--allow-empty", "-m", "First")
	first := fromCommit(dir)
	if again := fromCommit(dir); again != first {
		t.Errorf("one commit gave the seeds %d and %d", first, again)
	}
	git("commit", "--allow-empty", "-m", "Second")
	if fromCommit(dir) == first {
		t.Errorf("two commits gave the seed %d", first)
	}
}

func TestTheCommandNamesThePackage(t *testing.T) {
	if want := "./internal/testdb/seed"; packageDir != want {
		t.Errorf("got %q, want %q", packageDir, want)
	}
}
