// Package strategy holds the sizes at which a run switches between ways of working that give the same result.
// A test lowers them with an [Observer], so that a few rows reach every strategy, and checks that each one ran.
package strategy

import (
	"context"
	"maps"
	"sync"
)

// Threshold is a size above which another strategy is faster. In SQL, couplet.exceeds does the same job.
type Threshold struct {
	// Name says what happens above it, such as "upsert_by_join".
	Name string
	Size int64
}

// Exceeded reports whether size is above the threshold. Call it where its answer alone decides the strategy.
func (t Threshold) Exceeded(ctx context.Context, size int64) bool {
	o := ObserverFrom(ctx)
	if o == nil {
		return size > t.Size
	}
	if lowered, ok := o.Sizes[t.Name]; ok {
		t.Size = lowered
	}
	o.Record(Choice{Threshold: t.Name, Exceeded: size > t.Size})
	return size > t.Size
}

// Choice is one side of a threshold.
type Choice struct {
	Threshold string `json:"threshold"`
	Exceeded  bool   `json:"exceeded"`
}

// Observer replaces thresholds, and counts the choices of the runs whose context carries it.
type Observer struct {
	// Sizes holds the replacements by name. It must not change during a run.
	Sizes map[string]int64

	mu      sync.Mutex
	choices map[Choice]int
}

type observerKey struct{}

// WithObserver returns a context whose runs report to o.
func WithObserver(ctx context.Context, o *Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// ObserverFrom returns the context's observer, or nil.
func ObserverFrom(ctx context.Context) *Observer {
	o, _ := ctx.Value(observerKey{}).(*Observer)
	return o
}

// Record counts a choice.
func (o *Observer) Record(c Choice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.choices == nil {
		o.choices = map[Choice]int{}
	}
	o.choices[c]++
}

// Choices returns how often each choice was made.
func (o *Observer) Choices() map[Choice]int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.choices)
}
