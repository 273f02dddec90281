package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Vars are the places that give each ${NAME} its value, in order of precedence. The file's own vars come last.
type Vars struct {
	Given map[string]string
	// File holds a YAML map if its name ends in .yaml, .yml or .json, and otherwise KEY=VALUE lines.
	File string
	// Env may be nil, for no environment.
	Env func(string) (string, bool)
	// Environ lists the environment as NAME=VALUE, for [File.Mask].
	Environ []string
	// MayLackValues is for a file that is only validated. No variable then needs a value, not even the database's.
	MayLackValues bool
}

type variables struct {
	Vars
	fromFile, defaults map[string]string
	// defaulted has an entry for each variable that was looked up: true if it took its default.
	defaulted map[string]bool
	// confidential has the variables that stand where a secret may.
	confidential map[string]bool
}

func (v *variables) lookup(name string) (value string, ok bool) {
	value, ok, v.defaulted[name] = v.find(name)
	return value, ok
}

func (v *variables) find(name string) (value string, ok, defaulted bool) {
	if value, ok = v.Given[name]; ok {
		return value, true, false
	}
	if value, ok = v.fromFile[name]; ok {
		return value, true, false
	}
	if v.Env != nil {
		if value, ok = v.Env(name); ok {
			return value, true, false
		}
	}
	value, ok = v.defaults[name]
	return value, ok, ok
}

// refuseMisspelt refuses an unused --var whose name is close to one that took its default, since the typo would go unnoticed.
func (v *variables) refuseMisspelt(problems *Error) {
	// Short names are left out, since any two of them look like a typo.
	defaulted := slices.DeleteFunc(slices.Sorted(maps.Keys(v.defaulted)), func(name string) bool { return !v.defaulted[name] || len(name) < 4 })
	for _, name := range slices.Sorted(maps.Keys(v.Given)) {
		_, used := v.defaulted[name]
		if advice := names.DidYouMean(name, defaulted); !used && advice != "" {
			problems.Addf(0, "the variable %s is given, but nothing uses it%s", name, advice)
		}
	}
}

// substitute replaces each ${NAME} in text, which is part of n, and each $${ with ${.
// If a variable has no usable value, that is reported, its ${NAME} stays, and complete is false.
func (d *decoder) substitute(n node, text string) (result string, complete bool) {
	var out strings.Builder
	complete = true
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, complete
		}
		out.WriteString(before)
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed || !isVariableName(name) {
			d.refuse(n, "a variable is written ${NAME}, with any default under vars; for a literal ${ write $${")
			return out.String() + "${" + after, false
		}
		value, ok := d.valueOf(n, name)
		out.WriteString(value)
		text, complete = rest, complete && ok
	}
}

func (d *decoder) valueOf(n node, name string) (string, bool) {
	value, ok := d.vars.lookup(name)
	switch {
	case !ok:
		d.unset.Addf(n.line, "the variable %s is not set; give it with --var %[1]s=VALUE, in the environment, or under vars", name)
	case strings.Contains(value, "\x00") || !utf8.ValidString(value):
		d.problems.Addf(n.line, "the variable %s holds a NUL character or is not UTF-8 text", name)
	default:
		return value, true
	}
	return "${" + name + "}", false
}

// Variables maps each string constant that has a variable's value in it to the way it is written, such as "7-%" to "${T}-%".
type Variables map[string]string

// Gave reports whether a constant, as SQL, is one of them.
func (v Variables) Gave(constant string) bool {
	for value := range v {
		if sqltext.Literal(value) == constant {
			return true
		}
	}
	return false
}

func (d *decoder) noteConstant(value, written string) {
	if d.constants == nil || value == "" || value == written || !hasVariable(written) {
		return
	}
	if *d.constants == nil {
		*d.constants = Variables{}
	}
	(*d.constants)[value] = written
}

// hasVariable reports whether text has a ${ that is not escaped.
func hasVariable(text string) bool {
	return strings.Count(text, "${") > strings.Count(text, "$${")
}

func isVariableName(name string) bool {
	return name != "" && !isDigit(name[0]) && !strings.ContainsFunc(name, func(r rune) bool {
		return r >= utf8.RuneSelf || !isWordByte(byte(r))
	})
}

// readDefaults reads the file's own vars.
func (d *decoder) readDefaults(n node) {
	d.vars.defaults = d.variableMap(n)
	for _, child := range n.children {
		if hasVariable(child.text) {
			d.refuse(child, "a default cannot use another variable; for a literal ${ write $${")
		} else if child.shape == scalarShape {
			d.vars.defaults[child.key], _ = d.substitute(child, child.text)
		}
	}
}

func (d *decoder) variableMap(n node) map[string]string {
	values := map[string]string{}
	verbatim := single(`a single value, which may be ""`, func(d *decoder, n node, _ *string) {
		if !isVariableName(n.key) {
			d.problems.Addf(n.line, "%s cannot name a variable: use letters, digits and _", keyName(n.key))
		}
		values[n.key] = n.text
	})
	if n.shape != nullShape {
		entriesOf("a map from names to values", verbatim).read(d, n, new([]string))
	}
	return values
}

// readVarsFile never quotes the file in an error, since it is where passwords are kept.
func readVarsFile(path string) (map[string]string, error) {
	if path == "" {
		return nil, nil
	}
	content, err := readText(path)
	if err != nil {
		return nil, err
	}
	d := &decoder{problems: &Error{Path: path}}
	var root node
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml", ".json":
		root = parseYAML(content, d.problems)
	default:
		root = parseAssignments(content, d.problems)
	}
	root.key = "variables"
	values := d.variableMap(root)
	return values, sortedByLine(d.problems).OrNil()
}

// parseAssignments reads KEY=VALUE lines. Unlike a shell or a dotenv library it expands nothing, so a $ in a password stays.
func parseAssignments(content string, problems *Error) node {
	root, lines := node{shape: mapShape}, map[string]int{}
	for i, line := range strings.Split(content, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		name = strings.TrimSpace(name)
		value, closed := unquote(value)
		switch {
		case !found || !isVariableName(name):
			problems.Addf(i+1, "this is not KEY=VALUE; a file that holds a YAML map must end in .yaml")
		case !closed:
			problems.Addf(i+1, "the quotes must enclose the whole value of %s, on one line", name)
		case lines[name] > 0:
			problems.Addf(i+1, "%s is given twice; the first is on line %d", name, lines[name])
		default:
			lines[name] = i + 1
			root.children = append(root.children, node{key: name, line: i + 1, shape: scalarShape, text: value})
		}
	}
	return root
}

// unquote drops a value's quotes and any comment after it.
func unquote(value string) (string, bool) {
	if quoted := strings.TrimSpace(value); strings.IndexAny(quoted, `"'`) == 0 {
		inner, rest, closed := strings.Cut(quoted[1:], quoted[:1])
		return inner, closed && (rest == "" || strings.HasPrefix(strings.TrimSpace(rest), "#"))
	}
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return strings.TrimSpace(value), true
}
