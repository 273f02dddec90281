package localpg

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// BinEnv names the environment variable by which callers let a user choose [Options.Bin].
const BinEnv = "COUPLET_PG_BIN"

const oldestMajor, newestMajor = 15, 18

// usualPlaces are where packages put the server programs, mostly off the PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",          // Debian, Ubuntu
	"/usr/pgsql-*/bin",                   // Red Hat
	"/usr/lib/postgresql*/bin",           // SUSE
	"/usr/libexec/postgresql*",           // Alpine
	"/opt/homebrew/opt/postgresql@*/bin", // Homebrew
	"/usr/local/opt/postgresql@*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql@*/bin",
	`C:\Program Files\PostgreSQL\*\bin`,
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Find returns the directory of the server programs: chosen, unless that is empty,
// and otherwise that of the newest supported version installed.
func Find(ctx context.Context, chosen string) (string, error) {
	if chosen != "" {
		if supportedMajor(ctx, chosen) == 0 {
			return "", fmt.Errorf("%s holds no server programs of PostgreSQL %d to %d: name the directory that holds postgres and initdb",
				chosen, oldestMajor, newestMajor)
		}
		return filepath.Abs(chosen)
	}
	best, bestMajor := "", 0
	for _, dir := range candidates(ctx) {
		if major := supportedMajor(ctx, dir); major > bestMajor {
			best, bestMajor = dir, major
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if best == "" {
		return "", fmt.Errorf("found no server programs of PostgreSQL %d to %d: install them, or set %s to the directory that holds postgres and initdb",
			oldestMajor, newestMajor, BinEnv)
	}
	return best, nil
}

func candidates(ctx context.Context) []string {
	var dirs []string
	if out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	if path, err := exec.LookPath("postgres"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	for _, pattern := range usualPlaces {
		matches, _ := filepath.Glob(pattern) // the patterns are well-formed
		dirs = append(dirs, matches...)
	}
	return dirs
}

// supportedMajor returns the major version of the server in dir, or 0 if there is no supported one.
func supportedMajor(ctx context.Context, dir string) int {
	out, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	match := versionLine.FindSubmatch(out)
	if err != nil || match == nil {
		return 0
	}
	major, err := strconv.Atoi(string(match[1]))
	if err != nil || major < oldestMajor || major > newestMajor {
		return 0
	}
	return major
}
