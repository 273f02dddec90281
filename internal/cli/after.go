package cli

import (
	"fmt"
	"slices"
)

// skipped is the JSON status of a stream that was not run.
const skipped = "skipped"

// orderByAfter moves each stream behind those of its after, and otherwise keeps the order. The configuration has no cycle.
func orderByAfter(streams []string, after func(string) []string) (ordered []string) {
	var place func(stream string)
	place = func(stream string) {
		for _, first := range after(stream) {
			if slices.Contains(streams, first) && !slices.Contains(ordered, first) {
				place(first)
			}
		}
		ordered = append(ordered, stream)
	}
	for i, stream := range streams {
		if !slices.Contains(ordered, stream) || slices.Index(streams, stream) < i {
			place(stream)
		}
	}
	return ordered
}

// skip reports that a stream is not run, since first did not succeed.
func (a *app) skip(stream, first string) {
	message := fmt.Sprintf("skipped, since it runs after %s, which did not succeed", first)
	if a.json {
		_ = a.out.object(failure{Stream: stream, Command: a.command.Name(), Status: skipped, Error: message})
	}
	_ = a.out.Flush()
	a.err.paragraph("", stream+": "+message)
	_ = a.err.Flush()
}
