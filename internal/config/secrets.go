package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Shorter values would be found in ordinary words and numbers.
const (
	shortestNamedSecret = 4
	shortestSecret      = 8
)

var (
	secretName = regexp.MustCompile(`(?i)(KEY|PASS|PASSWORD|PASSWD|PASSPHRASE|_PWD|SECRET|TOKEN|SALT|CREDENTIAL)S?($|[_0-9])`)
	// password finds that of a URL, or of a key=value connection string.
	password = regexp.MustCompile(`://[^:/@]*:([^/]+)@|(?i:password)\s*=\s*'?([^\s'&]+)`)
)

// confidential reads a key that may hold a secret. The others hold names, paths and settings, which messages must show.
func confidential[V any](value reader[V]) reader[V] {
	return reader[V]{schema: value.schema, read: func(d *decoder, n node, into *V) {
		value.read(d, n, into)
		d.vars.markConfidential(n)
	}}
}

var variableUse = regexp.MustCompile(`\$\{(\w+)\}`)

func (v *variables) markConfidential(n node) {
	for _, use := range variableUse.FindAllStringSubmatch(n.text, -1) {
		v.confidential[use[1]] = true
	}
	for _, child := range n.children {
		v.markConfidential(child)
	}
}

// Mask replaces each secret in a message with the ${NAME} of its variable. docs/configuration.md says which values are secrets.
func (f *File) Mask(message string) string {
	if f.masks == nil {
		return message
	}
	return f.masks.Replace(message)
}

// masks covers the variables that the configuration does not use too, since a command inherits the environment.
func (v *variables) masks() *strings.Replacer {
	names := slices.Concat(slices.Collect(maps.Keys(v.defaulted)), slices.Collect(maps.Keys(v.Given)), slices.Collect(maps.Keys(v.fromFile)))
	environment := map[string]string{}
	for _, assignment := range v.Environ {
		name, value, _ := strings.Cut(assignment, "=")
		names, environment[name] = append(names, name), value
	}
	slices.Sort(names)
	masks := map[string]string{}
	for _, name := range slices.Compact(names) {
		used, _, _ := v.find(name)
		for _, value := range []string{used, environment[name]} {
			for _, secret := range v.secretsIn(name, value) {
				mask := "${" + name + "}"
				masks[mask] = mask // A message may be masked twice.
				for _, form := range quotedForms(secret) {
					masks[form] = cmp.Or(masks[form], mask)
				}
			}
		}
	}
	var pairs []string
	// One secret may start with another.
	for _, secret := range slices.SortedFunc(maps.Keys(masks), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, secret, masks[secret])
	}
	if pairs == nil {
		return nil
	}
	return strings.NewReplacer(pairs...)
}

// secretsIn lists the value if it is a secret, and the parts of it that a program may print on their own.
func (v *variables) secretsIn(name, value string) (secrets []string) {
	value = strings.TrimSpace(value)
	if secretName.MatchString(name) && len(value) >= shortestNamedSecret || v.confidential[name] && len(value) >= shortestSecret {
		secrets = append(secrets, value)
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret {
				secrets = append(secrets, line)
			}
		}
	}
	for _, match := range password.FindAllStringSubmatch(value, -1) {
		written := match[1] + match[2]
		if decoded, _ := url.PathUnescape(written); len(written) >= shortestSecret {
			secrets = append(secrets, written, cmp.Or(decoded, written))
		}
	}
	return secrets
}

// quotedForms lists the ways in which SQL, JSON and URLs spell a value, and in which the server and the merge shorten a long one.
func quotedForms(value string) []string {
	inSQL, quoted := strings.ReplaceAll(value, "'", "''"), strconv.Quote(value)
	forms := []string{value, inSQL, strings.ReplaceAll(inSQL, `\`, `\\`), quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value)}
	for _, length := range []int{64, 100} {
		if len(value) > length {
			forms = append(forms, value[:length]+"...")
		}
	}
	return forms
}
