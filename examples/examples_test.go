// Package examples_test types the commands that the docs show, and compares the output with the page.
// After a deliberate change of output, go test ./examples -update rewrites the pages.
package examples_test

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-shellwords"

	"github.com/couplet-db/couplet/internal/cli"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

var update = flag.Bool("update", false, "write the commands' output into the pages")

var (
	// A page names its example in its first command.
	enter = regexp.MustCompile(`(?m)^\$ cd examples/(\S+)$`)
	fence = regexp.MustCompile("(?ms)^```(console|yaml|sql)\n(.*?)^```$")
	// A command goes on over lines that end with a backslash, and may state its exit status.
	prompt   = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*?)(?: +# exit status (\d))?\n`)
	duration = regexp.MustCompile(`done in \S+`)
	// A time may be followed by a duration, whose width moves the heading TOOK in the table of runs.
	moment  = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]?\w+( +\d\S*s\b)?|STARTED +TOOK`)
	padding = regexp.MustCompile(`(?m) +$`)
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestPages(t *testing.T) {
	shown := map[string]bool{}
	for _, path := range slices.Concat(glob(t, "../*.md"), glob(t, "../docs/*.md"), glob(t, "../docs/arrangements/*.md")) {
		page := read(t, path)
		name := enter.FindStringSubmatch(page)
		if name == nil {
			continue
		}
		shown[name[1]] = true
		t.Run(filepath.Base(path), func(t *testing.T) {
			got := play(t, name[1], page)
			diff := cmp.Diff(withoutTimes(page), withoutTimes(got))
			switch {
			case diff == "":
			case !*update:
				t.Errorf("the page (-) and the output (+) differ:\n%s", diff)
			default:
				must(t, os.WriteFile(path, []byte(got), 0o600))
			}
		})
	}
	for _, path := range glob(t, "*/couplet.yaml") {
		if !shown[filepath.Dir(path)] {
			t.Errorf("no page runs the example %s", filepath.Dir(path))
		}
	}
}

// play runs a page's commands on an empty database, and returns the page with their output.
// Each of its YAML and SQL blocks must be an excerpt from the example's files.
func play(t *testing.T, example, page string) string {
	connect(t, pgtest.New(t))
	dir := t.TempDir() // Commands may write files.
	must(t, os.CopyFS(dir, os.DirFS(example)))
	var files strings.Builder
	for _, path := range glob(t, filepath.Join(example, "*.*")) {
		files.WriteString(read(t, path))
	}
	return fence.ReplaceAllStringFunc(page, func(block string) string {
		parts := fence.FindStringSubmatch(block)
		language, body := parts[1], parts[2]
		if language != "console" {
			if !strings.Contains(files.String(), body) {
				t.Errorf("no file of %s holds:\n%s", example, body)
			}
			return block
		}
		var transcript strings.Builder
		for _, command := range prompt.FindAllStringSubmatch(body, -1) {
			transcript.WriteString(command[0])
			if enter.MatchString(command[0]) {
				continue
			}
			output, status := run(t, dir, strings.ReplaceAll(command[1], "\\\n", ""))
			if want, _ := strconv.Atoi(command[2]); status != want {
				t.Errorf("%s: exit status %d, want %d\n%s", command[1], status, want, output)
			}
			if output = strings.TrimRight(padding.ReplaceAllString(output, ""), "\n"); output != "" {
				transcript.WriteString(output + "\n")
			}
		}
		return "```console\n" + transcript.String() + "```"
	})
}

// connect points both programs at the database, as a reader of the pages does.
func connect(t *testing.T, db *pgtest.DB) {
	cfg, err := pgconn.ParseConfig(db.URL)
	must(t, err)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") || name == "DATABASE_URL" {
			t.Setenv(name, "") // Setenv makes the test restore the variable.
			must(t, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"PGHOST": cfg.Host, "PGPORT": strconv.Itoa(int(cfg.Port)), "PGUSER": cfg.User, "PGDATABASE": cfg.Database,
		"PGCLIENTENCODING": "UTF8", "LC_ALL": "C",
	} {
		t.Setenv(name, value)
	}
}

// run runs one command line in dir, and returns all that it printed.
func run(t *testing.T, dir, line string) (output string, status int) {
	words, err := shellwords.Parse(line)
	must(t, err)
	for ; strings.HasPrefix(words[0], "PG"); words = words[1:] {
		name, value, _ := strings.Cut(words[0], "=")
		defer t.Setenv(name, os.Getenv(name))
		t.Setenv(name, value)
	}
	home, err := os.Getwd()
	must(t, err)
	t.Chdir(dir)
	defer t.Chdir(home)

	var printed bytes.Buffer
	switch words[0] {
	case "couplet":
		status = cli.Main(t.Context(), words[1:], strings.NewReader(""), &printed, &printed)
	case "psql":
		words = slices.Insert(words, 1, "-X", "-v", "ON_ERROR_STOP=1")
		fallthrough
	case "pg_dump", "pg_restore", "createdb":
		program := exec.CommandContext(t.Context(), pgtest.Server(t).Program(words[0]), words[1:]...)
		program.Stdout, program.Stderr = &printed, &printed
		if err := program.Run(); program.ProcessState == nil {
			t.Fatal(err)
		}
		status = program.ProcessState.ExitCode()
	case "cat":
		printed.WriteString(read(t, words[1]))
	case "cp":
		must(t, os.WriteFile(words[2], []byte(read(t, words[1])), 0o600))
	default:
		t.Fatalf("a page may run only couplet, PostgreSQL's clients, cat and cp: %s", line)
	}
	return printed.String(), status
}

func withoutTimes(page string) string {
	return moment.ReplaceAllString(duration.ReplaceAllString(page, "done"), "TIME")
}

func glob(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	must(t, err)
	return paths
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
