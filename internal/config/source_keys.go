package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/read/delimited"
	"github.com/couplet-db/couplet/internal/read/remote"
)

// readingKeys say how bytes become rows.
var readingKeys = []key[Source]{
	optional("format", "The file's format. By default its name and content decide.",
		oneOf("csv", "jsonl", "json", "xlsx", "parquet"), func(s *Source) *string { return &s.Format }),
	optional("sheet", "The worksheet of an xlsx file.",
		nonEmpty("a sheet's name"), func(s *Source) *string { return &s.Sheet }),
	optional("member", "The file to read in an archive.",
		nonEmpty("a file's name"), func(s *Source) *string { return &s.Member }),
	optional("delimiter", "One character, or tab. By default it is found from the file.",
		delimiter, func(s *Source) *string { return &s.Delimiter }),
	optional("quote", "The character that encloses a cell, or none. Default: the double quote.",
		nonEmpty("one character, or none"), func(s *Source) *string { return &s.Quote }),
	optional("escape", "With backslash, \\\" is a quote in a quoted cell; with quote: none, the escapes are those of a database's dump.",
		oneOf("backslash", "none"), func(s *Source) *string { return &s.Escape }),
	optional("comment", "Lines that start with this are skipped. With none, a line that starts with # is a record.",
		nonEmpty("what starts a comment, or none"), func(s *Source) *string { return &s.Comment }),
	optional("footer", "A regular expression for the last line, which must be there and is no record, or none. A group named rows must equal the number of records.",
		footerPattern, func(s *Source) *string { return &s.Footer }),
	optional("short_rows", "With pad, cells that are missing from the end of a row are NULL. Default: refuse.",
		oneOf("refuse", "pad"), func(s *Source) *string { return &s.ShortRows }),
	optional("encoding", "The text's encoding, such as windows-1252. Default: UTF-8.",
		encoding, func(s *Source) *string { return &s.Encoding }),
	optional("header", "Whether the first row names the columns. Default: true.",
		negated(boolean), func(s *Source) *bool { return &s.NoHeader }),
	optional("header_rows", "The number of rows in the header, whose cells are joined. Default: 1.",
		count, func(s *Source) *int { return &s.HeaderRows }),
	optional("skip", "Lines to ignore at the top.",
		count, func(s *Source) *int { return &s.Skip }),
	optional("nulls", "More values to read as NULL.",
		nullAsText(listOf(nullAsText(text))), func(s *Source) *[]string { return &s.Nulls }),
	optional("trim", "Remove the white space around each value.",
		boolean, func(s *Source) *bool { return &s.Trim }),
}

var sourceKeys = object("a source", slices.Concat([]key[Source]{
	required("file", "A path, an http, https, s3 or sftp URL, or - for standard input.",
		location, func(s *Source) *string { return &s.File }),
	optional("endpoint", "The URL of an S3 service other than Amazon's.",
		nonEmpty("a URL"), func(s *Source) *string { return &s.Endpoint }),
	optional("region", "The region of an S3 bucket.",
		nonEmpty("a region"), func(s *Source) *string { return &s.Region }),
	optional("token", "A bearer token for an http or https URL. Give it as a variable.",
		confidential(nonEmpty("a bearer token")), func(s *Source) *string { return &s.Token }),
	optional("identity_file", "The private key for an sftp URL.",
		nonEmpty("a path").then(resolvePath), func(s *Source) *string { return &s.IdentityFile }),
	optional("known_hosts", "The file of host keys for an sftp URL.",
		nonEmpty("a path").then(resolvePath), func(s *Source) *string { return &s.KnownHosts }),
}, readingKeys)...)

var source = forms[Source]{
	want:    "none, or a map such as {file: people.csv}",
	mapping: anyKind(),
	scalar: reader[Source]{schema: oneOf("none").schema, read: func(d *decoder, n node, s *Source) {
		word, complete := d.substitute(n, n.text)
		if s.None = word == "none"; !s.None && complete {
			d.refuse(n, "must be none, or a map such as {file: people.csv}")
		}
	}},
}.reader()

func resolvePath(d *decoder, _ node, path *string) {
	if rest, inHome := strings.CutPrefix(*path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			*path = filepath.Join(home, rest)
		}
	}
	if *path != "-" && !remote.IsURL(*path) && !filepath.IsAbs(*path) {
		*path = filepath.Join(d.dir, *path)
	}
}

func negated(plain reader[bool]) reader[bool] {
	return reader[bool]{schema: plain.schema, read: func(d *decoder, n node, into *bool) {
		value := !*into
		plain.read(d, n, &value)
		*into = !value
	}}
}

var schemes = []string{"http", "https", "s3", "sftp"}

// location reads a path or a URL, and never shows it in an error: a URL may hold a secret.
var location = reader[string]{schema: scalarSchema, read: func(d *decoder, n node, into *string) {
	own := *d
	own.unset = d.unsetInFile
	nonEmpty("a path or a URL").then(resolvePath).read(&own, n, into)
	if remote.IsURL(*into) {
		d.vars.markConfidential(n)
	}
	if scheme := schemeOf(*into); remote.IsURL(*into) && !slices.Contains(schemes, scheme) && !hasVariable(scheme) {
		d.refuse(n, "the scheme of a URL must be %s", joinWords(schemes, "or"))
	}
}}

func schemeOf(location string) string {
	if !remote.IsURL(location) {
		return ""
	}
	scheme, _, _ := strings.Cut(location, "://")
	return strings.ToLower(scheme)
}

// The keys that apply only to some schemes or formats.
var (
	schemesOfKey = map[string][]string{
		"token": {"http", "https"}, "endpoint": {"s3"}, "region": {"s3"}, "identity_file": {"sftp"}, "known_hosts": {"sftp"},
	}
	formatsOfKey = map[string][]string{
		"sheet": {"xlsx"}, "delimiter": {"csv"}, "encoding": {"csv", "jsonl", "json"}, "header": {"csv", "xlsx"}, "skip": {"csv", "xlsx"},
		"quote": {"csv"}, "escape": {"csv"}, "comment": {"csv"}, "short_rows": {"csv"}, "footer": {"csv", "xlsx"}, "header_rows": {"csv", "xlsx"},
	}
)

// refuseBadDialect refuses settings of delimited text that do not go together.
func refuseBadDialect(d *decoder, n node, s *Source) {
	dialect := delimited.Options{Delimiter: s.Delimiter, Quote: s.Quote, Escape: s.Escape, Comment: s.Comment, NoHeader: s.NoHeader, HeaderRows: s.HeaderRows}
	if _, err := delimited.ParseDelimiter(s.Delimiter); err != nil || hasVariable(s.Quote+s.Escape) {
		return
	}
	if err := dialect.Validate(); err != nil {
		d.refuse(n, "%v", err)
	}
}

// refuseUnusedKeys refuses keys that do not apply to the URL's scheme or the file's format.
// It allows them where a variable chooses the scheme or format, since another run may need them.
func refuseUnusedKeys(d *decoder, n node, s *Source) {
	refuseBadDialect(d, n, s)
	file, _ := n.child("file")
	format, _ := n.child("format")
	written, _, _ := strings.Cut(file.text, "/")
	fixedScheme := s.File != "" && !hasVariable(written) && (!remote.IsURL(s.File) || slices.Contains(schemes, schemeOf(s.File)))
	fixedFormat := s.Format != "" && !hasVariable(format.text)
	for _, child := range n.children {
		if fit := schemesOfKey[child.key]; fit != nil && fixedScheme && !slices.Contains(fit, schemeOf(s.File)) {
			d.refuse(child, "is only for an %s URL; remove it", joinWords(fit, "or"))
		}
		if fit := formatsOfKey[child.key]; fit != nil && fixedFormat && !slices.Contains(fit, s.Format) {
			d.refuse(child, "is only for %s, and the format is %s; remove it", joinWords(fit, "or"), s.Format)
		}
	}
}
