package model_test

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/couplet-db/couplet/internal/strategy"
)

// coveredElsewhere gives the reason why the model does not reach a threshold, and names the test that does.
var coveredElsewhere = map[string]string{}

var thresholdInSource = regexp.MustCompile(`strategy\.Threshold\{\s*Name:\s*"(\w+)"|couplet\.exceeds\(\s*'(\w+)'`)

// coverage records on which sides of each threshold the engine has been.
type coverage struct {
	thresholds []string

	mu   sync.Mutex
	seen map[strategy.Choice]bool
}

// newCoverage finds the thresholds in the source, so that a new one cannot be forgotten.
func newCoverage(t *testing.T) *coverage {
	t.Helper()
	source, found := os.DirFS("../.."), map[string]bool{}
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case strings.HasSuffix(name, "_test.go") || !slices.Contains([]string{".go", ".sql", ".tmpl"}, path.Ext(name)):
			return nil
		}
		text, err := fs.ReadFile(source, name)
		for _, match := range thresholdInSource.FindAllSubmatch(text, -1) {
			found[string(match[1])+string(match[2])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name := range coveredElsewhere {
		if !found[name] {
			t.Errorf("coveredElsewhere lists %q, which the source no longer has", name)
		}
	}
	return &coverage{thresholds: slices.Sorted(maps.Keys(found)), seen: map[strategy.Choice]bool{}}
}

// drawSizes lowers some thresholds to where a few rows fall on either side.
func (c *coverage) drawSizes(t *rapid.T) map[string]int64 {
	sizes := map[string]int64{}
	for _, name := range c.thresholds {
		if size := drawOne[int64](t, 0, -1, 1, -1, 0, 3); size >= 0 {
			sizes[name] = size
		}
	}
	return sizes
}

func (c *coverage) record(o *strategy.Observer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for choice := range o.Choices() {
		c.seen[choice] = true
	}
}

func (c *coverage) missing() (choices []strategy.Choice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range c.thresholds {
		for _, exceeded := range []bool{false, true} {
			if choice := (strategy.Choice{Threshold: name, Exceeded: exceeded}); !c.seen[choice] && coveredElsewhere[name] == "" {
				choices = append(choices, choice)
			}
		}
	}
	return choices
}

// sizesToReachMissing lowers the thresholds that have never been exceeded, and raises those that always have.
func (c *coverage) sizesToReachMissing() map[string]int64 {
	sizes := map[string]int64{}
	for _, choice := range c.missing() {
		sizes[choice.Threshold] = math.MaxInt32
		if choice.Exceeded {
			sizes[choice.Threshold] = 0
		}
	}
	return sizes
}

// opposite lowers the thresholds that sizes leaves alone, and no others.
func (c *coverage) opposite(sizes map[string]int64) map[string]int64 {
	others := map[string]int64{}
	for _, name := range c.thresholds {
		if _, lowered := sizes[name]; !lowered {
			others[name] = 0
		}
	}
	return others
}
