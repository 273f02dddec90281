package seed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestEachChangeHasItsOwnSeed(t *testing.T) {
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
	git("commit", "--allow-empty", "--amend", "-m", "Reworded")
	if again := fromCommit(dir); again != first {
		t.Errorf("the same files gave the seeds %d and %d", first, again)
	}
	if err := os.WriteFile(filepath.Join(dir, "file"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	git("add", "file")
	git("commit", "-m", "Second")
	if fromCommit(dir) == first {
		t.Errorf("two commits gave the seed %d", first)
	}
}

func TestTheCommandNamesThePackage(t *testing.T) {
	if want := "./internal/testdb/seed"; packageDir != want {
		t.Errorf("got %q, want %q", packageDir, want)
	}
}
