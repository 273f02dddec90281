package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/moby/sys/atomicwriter"
)

var (
	plainScalar = regexp.MustCompile(`^[\pL_][\pL\pN_./-]*$`)
	yamlWord    = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off)$`)
	rawLine     = regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n)|[^\r\n]+`)
)

// QuoteKey writes a name as a YAML key, in which variables are not substituted.
func QuoteKey(name string) string {
	if plainScalar.MatchString(name) && !yamlWord.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// Quote writes text as a YAML value that is read back as it is, also within { } and [ ].
func Quote(text string) string { return QuoteKey(strings.ReplaceAll(text, "${", "$${")) }

// Extended is a configuration with one more stream, which is not saved yet.
type Extended struct {
	*File
	// Existed is false if there was no file, and NamesDatabase is set if the file has the key database.
	Existed, NamesDatabase bool
	content                string
}

// Extend adds a stream to the configuration at path or, if there is none, to the YAML in head.
// Body is the YAML of the stream's keys. The existing text is kept byte for byte, and the result is validated.
func Extend(path, head, name, body string, vars Vars) (*Extended, error) {
	raw, text := []byte(head), head
	_, err := os.Lstat(path)
	existed := !errors.Is(err, fs.ErrNotExist)
	if existed {
		if text, err = readText(path); err != nil {
			return nil, err
		}
		if raw, err = os.ReadFile(path); err != nil {
			return nil, unreadable(path, err)
		}
	}
	problems := &Error{Path: path}
	before := parseYAML(text, problems)
	streams, hasStreams := before.child("streams")
	switch taken, isTaken := streams.child(name); {
	case len(problems.Problems) > 0:
	case before.shape != mapShape && before.shape != nullShape:
		problems.Addf(before.line, `the configuration must be a YAML map with the key "streams"`)
	case hasStreams && isTaken:
		problems.Addf(taken.line, "there is a stream %q already; give the new one another name with --name", name)
	case !utf8.Valid(raw):
		problems.Addf(0, "a stream can be added only to UTF-8 text; save the file as that")
	case before.flow || hasStreams && streams.flow:
		problems.Addf(streams.line, "a stream cannot be added within { }; write streams as indented lines, or draft into another file with -c")
	}
	if len(problems.Problems) > 0 {
		return nil, sortedByLine(problems)
	}

	content, first, last := insertStream(string(raw), before, QuoteKey(name)+":\n"+indent(body, "  "))
	text = lineFeeds.Replace(strings.TrimPrefix(content, "\uFEFF"))
	if len(content) > maxFileSize {
		problems.Addf(0, "with this stream it would be larger than %d MB; draft into another file with -c", maxFileSize>>20)
	} else if !onlyAdds(before, parseYAML(text, &Error{}), name) {
		problems.Addf(0, "a stream cannot be added without changing what the rest means; draft into another file with -c")
	}
	if len(problems.Problems) > 0 {
		return nil, problems
	}
	file, err := decode(path, text, vars)
	if found, ok := errors.AsType[*Error](err); ok && found.Path == path {
		for i, p := range found.Problems { // The lines are those of the file as it is on disk.
			if p.Line > last {
				found.Problems[i].Line -= last - first + 1
			} else if p.Line >= first {
				found.Problems[i].Line = 0
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return &Extended{File: file, Existed: existed, NamesDatabase: before.has("database"), content: content}, nil
}

// insertStream puts entry after the last stream, with the file's own indentation and line ends. It returns the lines that it takes.
func insertStream(raw string, root node, entry string) (content string, first, last int) {
	lines := rawLine.FindAllString(raw, -1)
	margin := func(line int) string {
		text := strings.TrimPrefix(lines[line-1], "\uFEFF")
		return text[:len(text)-len(strings.TrimLeft(text, " "))]
	}
	end, inner := len(lines), "  "
	if streams, ok := root.child("streams"); !ok {
		entry = "streams:\n" + indent(entry, inner)
	} else {
		if inner = margin(streams.line) + inner; len(streams.children) > 0 {
			inner, entry = margin(streams.children[0].line), "\n"+entry
		}
		entry = indent(entry, inner)
		if i := slices.IndexFunc(root.children, func(n node) bool { return n.line > streams.line }); i >= 0 {
			end = root.children[i].line - 1
		}
		// Blank lines, and comments in the margin, belong to what follows.
		for ; end > streams.line; end-- {
			text := strings.TrimSpace(lines[end-1])
			if closing := text == "..." || strings.HasPrefix(text, "#"); text != "" && (!closing || len(margin(end)) >= len(inner)) {
				break
			}
		}
	}
	head, newline := strings.Join(lines[:end], ""), "\n"
	if strings.Contains(raw, "\r\n") {
		newline = "\r\n"
	}
	if head != "" && !strings.HasSuffix(head, "\n") && !strings.HasSuffix(head, "\r") {
		head += newline
	}
	return head + strings.ReplaceAll(entry, "\n", newline) + strings.Join(lines[end:], ""), end + 1, end + strings.Count(entry, "\n")
}

func indent(text, margin string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString(margin)
		}
		out.WriteString(line)
	}
	return out.String()
}

// onlyAdds reports whether after has the added stream, and is otherwise the same as before.
func onlyAdds(before, after node, added string) bool {
	old, _ := before.child("streams")
	if !before.has("streams") {
		old = node{}
	}
	streams, ok := after.child("streams")
	without := func(n node, key string) []node {
		return slices.DeleteFunc(slices.Clone(n.children), func(child node) bool { return child.key == key })
	}
	return ok && streams.has(added) && sameNodes(old.children, without(streams, added)) && sameNodes(without(before, "streams"), without(after, "streams"))
}

func sameNodes(a, b []node) bool {
	return slices.EqualFunc(a, b, func(a, b node) bool {
		// A block of text at the very end gains the line end that it lacked.
		return a.key == b.key && a.shape == b.shape && strings.TrimRight(a.text, "\n") == strings.TrimRight(b.text, "\n") && sameNodes(a.children, b.children)
	})
}

// Save writes the configuration. A file that exists is replaced in one step, and keeps its mode and the links that point at it.
func (e *Extended) Save() error {
	if !e.Existed {
		return os.WriteFile(e.Path, []byte(e.content), 0o644)
	}
	path, err := filepath.EvalSymlinks(e.Path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, []byte(e.content), info.Mode())
}
