package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/read/remote"
	"github.com/couplet-db/couplet/source"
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

// entry is a key of the source, with its value as YAML.
type entry struct{ key, yaml string }

func (e entry) String() string { return e.key + ": " + e.yaml }

// settingEntry writes a key with a plain value.
func settingEntry(key, value string) entry {
	switch key {
	case "nulls":
		return entry{key, List([]string{value})}
	case "header_rows", "trim":
		return entry{key, value}
	}
	// Single quotes spare a regular expression from doubled backslashes.
	if strings.ContainsAny(value, `\"`) && !strings.ContainsFunc(value, func(r rune) bool { return r == '\'' || !unicode.IsPrint(r) }) && !strings.Contains(value, "${") {
		return entry{key, "'" + value + "'"}
	}
	return entry{key, config.Quote(value)}
}

// sourceYAML writes a source on one line, with settings added to the user's entries.
func sourceYAML(given []entry, added source.Setting) string {
	entries := each(given, entry.String)
	for _, key := range slices.Sorted(maps.Keys(added)) {
		entries = append(entries, settingEntry(key, added[key]).String())
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// sourceEntries lists the keys that the options give to the stream's source in the configuration at path.
func sourceEntries(o types.DraftOptions, path string) (entries []entry, notes []string, err error) {
	kind := sourceKind(o)
	if kind != config.FromFile && kind != config.Command && o.SourceTable == "" && o.SourceQuery == "" {
		return nil, nil, config.Errorf(0, "say what to read from that database, with --table or --query")
	}
	for _, local := range []*string{&o.File, &o.IdentityFile, &o.KnownHosts} {
		if *local, err = relativeTo(filepath.Dir(path), *local); err != nil {
			return nil, nil, err
		}
	}
	if kind == config.Command {
		entries = append(entries, entry{"command", List(o.Command)})
	}
	for _, pair := range [][2]string{
		{cmp.Or(string(kind), "file"), o.File}, {"table", o.SourceTable}, {"query", o.SourceQuery},
		{"format", o.Format}, {"delimiter", o.Delimiter}, {"encoding", o.Encoding}, {"sheet", o.Sheet}, {"member", o.Member},
		{"endpoint", o.Endpoint}, {"region", o.Region}, {"identity_file", o.IdentityFile}, {"known_hosts", o.KnownHosts},
	} {
		if key, value := pair[0], pair[1]; key != "query" && MayHoldSecret(value) {
			variable := Variable(o.Name + " " + key)
			entries = append(entries, entry{key, fmt.Sprintf(`"${%s}"`, variable)})
			notes = append(notes, "the URL may hold a secret, so it was not written; give it to runs in the variable "+variable)
		} else if value != "" {
			entries = append(entries, entry{key, config.Quote(value)})
		}
	}
	for _, option := range []struct {
		given bool
		entry entry
	}{
		{o.TokenVariable != "", entry{"token", strconv.Quote("${" + o.TokenVariable + "}")}},
		{len(o.Columns) > 0, entry{"header", "false"}},
		{o.HeaderRows != 0, entry{"header_rows", strconv.Itoa(o.HeaderRows)}},
		{o.Skip != 0, entry{"skip", strconv.Itoa(o.Skip)}},
		{o.Quote != "", settingEntry("quote", o.Quote)},
		{o.Escape != "", settingEntry("escape", o.Escape)},
		{o.Comment != "", settingEntry("comment", o.Comment)},
		{o.Footer != "", settingEntry("footer", o.Footer)},
		{o.ShortRows != "", settingEntry("short_rows", o.ShortRows)},
		{len(o.Nulls) > 0, entry{"nulls", List(o.Nulls)}},
		{o.Trim, entry{"trim", "true"}},
	} {
		if option.given {
			entries = append(entries, option.entry)
		}
	}
	return entries, notes, nil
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
