package model_test

import (
	"flag"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/internal/testdb/seed"
	"github.com/couplet-db/couplet/internal/testdb/testsite"
)

// TestMain makes the default search a quick one. Flags are parsed later, and so overrule it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": "2", "rapid.shrinktime": "0s"} {
		if os.Getenv(strings.ToUpper(strings.ReplaceAll(name, ".", "_"))) == "" {
			if err := flag.Lookup(name).Value.Set(value); err != nil {
				panic(err)
			}
		}
	}
	pgtest.Main(m)
}

// extraHistories bounds the search for strategies that the scenarios did not happen to reach.
const extraHistories = 100

func TestModel(t *testing.T) {
	covered := newCoverage(t)
	var passed atomic.Int64
	t.Run("scenario", func(t *testing.T) {
		for _, s := range scenarios {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				site := testsite.New(t)
				var found disagreement
				seed.Check(t, func(t *rapid.T) {
					// rapid repeats a failure several times, and each would be cut down anew.
					if h := s.draw(t, covered); found == "" {
						found = h.check(site, covered)
					}
					if found != "" {
						t.Fatalf("\n%s", found)
					}
				})
				passed.Add(1)
			})
		}
	})
	if int(passed.Load()) < len(scenarios) {
		return // Some failed, or -run left them out.
	}

	site, random := testsite.New(t), seed.Rand(t, 0)
	for n := 0; n < extraHistories && covered.missing() != nil; n++ {
		histories := rapid.Custom(func(t *rapid.T) history { return scenarios[n%len(scenarios)].draw(t, covered) })
		h := histories.Example(random.Int())
		h.sizes = covered.sizesToReachMissing()
		if found := h.check(site, covered); found != "" {
			t.Fatalf("\n%s", found)
		}
	}
	for _, choice := range covered.missing() {
		t.Errorf("no history reached the threshold %s with exceeded = %t", choice.Threshold, choice.Exceeded)
	}
}
