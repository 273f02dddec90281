package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// maxExpansion bounds the bytes that aliases repeat, where each value counts for at least nodeSize.
const (
	maxExpansion = 16 << 20
	nodeSize     = 16
)

type shape int

const (
	nullShape shape = iota
	scalarShape
	listShape
	mapShape
	// brokenShape marks an invalid value whose problem has been reported.
	brokenShape
)

// node is a YAML value with aliases and merge keys resolved, and its scalars as they were written.
type node struct {
	// key and line are those of the map entry. An item of a list has the list's key and its own line.
	key      string
	line     int
	shape    shape
	text     string
	children []node
	// flow is set on a map written in braces.
	flow bool
	// folded is set on a scalar whose lines YAML has joined into one.
	folded bool
	size   int
}

func (n node) child(key string) (node, bool) {
	i := slices.IndexFunc(n.children, func(c node) bool { return c.key == key })
	if i < 0 || n.shape != mapShape {
		return n, false
	}
	return n.children[i], true
}

func (n node) has(key string) bool {
	_, ok := n.child(key)
	return ok
}

// lineOf is the line of key, or of n itself if it has no such key.
func (n node) lineOf(key string) int {
	child, _ := n.child(key)
	return child.line
}

func lineAt(n ast.Node) int { return n.GetToken().Position.Line }

type builder struct {
	problems *Error
	anchors  map[string]node
	expanded int
}

func (b *builder) build(from ast.Node) node {
	n := node{line: lineAt(from), size: nodeSize}
	switch from := from.(type) {
	case *ast.AnchorNode:
		n = b.build(from.Value)
		b.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		return b.alias(from)
	case *ast.TagNode:
		if n = b.build(from.Value); from.Start.Value != "!!str" || n.shape > scalarShape {
			return b.refuse(n.line, "YAML tags are not supported; put a value that starts with ! in quotes")
		}
		n.shape = scalarShape
	case *ast.MappingKeyNode:
		return b.build(from.Value)
	case *ast.MappingNode:
		n.shape, n.flow, n.children = mapShape, from.IsFlowStyle, b.entries(from.Values)
		n.size += sizeOf(n.children)
	case *ast.MappingValueNode:
		return b.build(ast.Mapping(from.GetToken(), false, from))
	case *ast.SequenceNode:
		n.shape = listShape
		for _, item := range from.Values {
			n.children = append(n.children, b.build(item))
		}
		n.size += sizeOf(n.children)
	case *ast.LiteralNode:
		n.folded = from.Start.Type == token.FoldedType && strings.Contains(strings.TrimSpace(from.Value.Token.Origin), "\n")
		return b.scalar(n, from.Value.Value)
	case *ast.NullNode:
		if from.Token.Type != token.ImplicitNullType {
			n.text = from.Token.Value
		}
	default:
		t := from.GetToken()
		lines := strings.Split(strings.TrimSpace(t.Origin), "\n")
		n.folded = len(lines) > 1
		if t.Type == token.DoubleQuoteType || t.Type == token.SingleQuoteType || !strings.Contains(t.Origin, "\t") {
			return b.scalar(n, t.Value)
		}
		// The library drops each tab from a value without quotes, which would join two words.
		for i, line := range lines {
			lines[i] = strings.TrimSpace(line)
		}
		return b.scalar(n, strings.Join(lines, " "))
	}
	return n
}

func (b *builder) scalar(n node, text string) node {
	if strings.Contains(text, "\x00") {
		return b.refuse(n.line, "a name or value cannot hold a NUL character")
	}
	n.shape, n.text, n.size = scalarShape, text, nodeSize+len(text)
	return n
}

func (b *builder) alias(from *ast.AliasNode) node {
	n, ok := b.anchors[from.Value.GetToken().Value]
	if !ok {
		return b.refuse(lineAt(from), "this alias has no anchor above it; put a value that starts with * in quotes")
	}
	if b.expanded > maxExpansion {
		return node{shape: brokenShape}
	}
	if b.expanded += n.size; b.expanded > maxExpansion {
		return b.refuse(lineAt(from), "aliases expand to more than %d MB", maxExpansion>>20)
	}
	return n
}

// entries keeps the order of the file. Merged keys stand where the merge key does, unless the map has them itself.
func (b *builder) entries(pairs []*ast.MappingValueNode) []node {
	groups, taken := make([][]node, len(pairs)), map[string]int{}
	for i, pair := range pairs {
		key, value := b.build(pair.Key), b.build(pair.Value)
		value.key, value.line, value.size = key.text, lineAt(pair.Key), value.size+key.size
		switch first, repeated := taken[key.text]; {
		case key.shape == brokenShape:
		case pair.Key.IsMergeKey():
			groups[i] = b.merged(value)
		case key.shape > scalarShape:
			b.refuse(value.line, "a key must be a name")
		case repeated:
			b.refuse(value.line, "%s is given twice; the first is on line %d", keyName(key.text), first)
		default:
			groups[i], taken[key.text] = []node{value}, value.line
		}
	}
	var entries []node
	for i, group := range groups {
		for _, entry := range group {
			if _, hidden := taken[entry.key]; !hidden || !pairs[i].Key.IsMergeKey() {
				entries, taken[entry.key] = append(entries, entry), entry.line
			}
		}
	}
	return entries
}

func (b *builder) merged(value node) []node {
	maps := []node{value}
	if value.shape == listShape {
		maps = value.children
	}
	var entries []node
	for _, m := range maps {
		if m.shape == mapShape {
			entries = append(entries, m.children...)
		} else if m.shape != brokenShape {
			b.refuse(value.line, "<< merges a map or a list of maps, such as *defaults")
		}
	}
	return entries
}

func (b *builder) refuse(line int, format string, args ...any) node {
	b.problems.Addf(line, format, args...)
	return node{line: line, shape: brokenShape}
}

func sizeOf(nodes []node) (size int) {
	for _, n := range nodes {
		size += n.size
	}
	return size
}
