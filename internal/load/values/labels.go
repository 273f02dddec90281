package values

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

var (
	// arrayElement matches one that is quoted, or else one that is not, without the space around it.
	arrayElement = regexp.MustCompile(`(?s)\s*"((?:\\.|[^"\\])*)"|((?:\s*\\.|\s*[^\s{},"\\])+)`)
	escaped      = regexp.MustCompile(`(?s)\\(.)`)
)

// NewLabelLimit returns the check of a text that stands for an enum, or for an array of one.
func NewLabelLimit(t catalog.Type) Limit {
	name := strings.TrimSuffix(t.Plain, "[]")
	if t.Enum {
		return func(text []byte) error {
			if t.Labels[string(text)] == 0 {
				return fmt.Errorf("is not a label of the enum %s", name)
			}
			return nil
		}
	}
	return func(text []byte) error {
		_, elements, _ := bytes.Cut(text, []byte("{")) // The server refuses what is no array.
		for _, match := range arrayElement.FindAllStringSubmatch(string(elements), -1) {
			bare := strings.TrimSpace(match[2])
			if label := escaped.ReplaceAllString(match[1]+bare, "$1"); t.Labels[label] == 0 && !strings.EqualFold(bare, "null") {
				return fmt.Errorf("has %q, which is not a label of the enum %s", label, name)
			}
		}
		return nil
	}
}
