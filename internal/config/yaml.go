package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// These limits bound the YAML parser, whose time and memory are quadratic in both.
const (
	maxDepth   = 64
	maxEntries = 5000
)

// parseYAML reads a document. Where it cannot, the node is broken and problems says why.
func parseYAML(text string, problems *Error) node {
	broken := node{shape: brokenShape}
	tokens := lexer.Tokenize(text)
	if line := oversizedLine(tokens); line > 0 {
		problems.Addf(line, "a list or map has more than %d entries, or is nested more than %d deep", maxEntries, maxDepth)
		return broken
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		reportSyntax(err, text, problems)
		return broken
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	if len(documents) == 0 {
		return node{}
	}
	if len(documents) > 1 {
		problems.Addf(lineAt(documents[1].Body), "a second YAML document starts here; remove the --- above it")
		return broken
	}
	b := builder{problems: problems, anchors: map[string]node{}}
	root := b.build(documents[0].Body)
	if b.expanded > maxExpansion {
		return broken
	}
	return root
}

// oversizedLine returns the line where the tokens pass maxDepth or maxEntries, or 0.
func oversizedLine(tokens token.Tokens) int {
	type level struct{ column, entries int }
	var levels []level
	brackets := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		isKey := t.NextType() == token.MappingValueType
		if brackets == 0 && (isKey || t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType) {
			here := level{column: t.Position.Column}
			for len(levels) > 0 && levels[len(levels)-1].column >= here.column {
				if last := levels[len(levels)-1]; last.column == here.column {
					here = last
				}
				levels = levels[:len(levels)-1]
			}
			if here.entries++; here.entries > maxEntries {
				return t.Position.Line
			}
			levels = append(levels, here)
		}
		if brackets+len(levels) > maxDepth {
			return t.Position.Line
		}
	}
	return 0
}

// reportSyntax leaves out the library's excerpt of the file, which may show a password.
func reportSyntax(err error, text string, problems *Error) {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		problems.Addf(0, "this is not valid YAML")
		return
	}
	line, advice := syntax.GetToken().Position.Line, "check the indentation, and quote a value that holds ': ' or starts with a symbol"
	if lines := strings.Split(text, "\n"); line > 0 && line <= len(lines) {
		if before, _, found := strings.Cut(lines[line-1], "${"); found && strings.ContainsAny(before, "[{") {
			advice = `within { } or [ ], a value with a variable needs quotes: "${NAME}"`
		} else if strings.Contains(lines[line-1], "file: -") {
			advice = `standard input is written with quotes: "-"`
		} else if strings.Contains(lines[line-1], "\t") {
			advice = `indent with spaces, and within double quotes write a tab as \t`
		}
	}
	cause, _, _ := strings.Cut(syntax.GetMessage(), `: "`)
	problems.Addf(line, "this is not valid YAML (%s); %s", cause, advice)
}
