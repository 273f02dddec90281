package model_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/couplet-db/couplet"
)

// runStep is one run, or plan, of one stream.
type runStep struct {
	stream  string
	options couplet.RunOptions
	// slice is the part that a scoped delivery holds. Unless the scope is constant, 2 stands for both.
	slice int
	// plan is "", "first" or "only".
	plan string
	// fault is "", "bad value", "duplicate" or "assert".
	fault string
	// repeats says that an increment has the unchanged records too, and superseded that it starts with earlier versions.
	repeats, superseded bool
	// onStop is what follows a guard's stop: "approve", "flags" or "".
	onStop string
}

func coupletRuns(t *rapid.T, a arrangement) historyStep {
	s := runStep{stream: drawStream(t, a), slice: drawOne(t, 0, 1, 2)}
	s.repeats, s.superseded, s.onStop = drawOne(t, false, false, true), drawOne(t, false, false, true), drawOne(t, "approve", "flags", "approve", "")
	if a.load == "constant scope" {
		s.slice %= 2
	}
	one := []string{drawOne(t, a.couplesOf(s.stream)...).name}
	switch rapid.IntRange(0, 19).Draw(t, "kind") {
	case 4, 5, 6:
		s.options.RefreshOnly = true
	case 7, 8:
		s.options.CoupleOnly = true
	case 9, 10:
		s.options.Couples = one
	case 11:
		s.options.CoupleOnly, s.options.Couples = true, one
	case 12, 13, 17:
		s.plan = "first"
	case 14:
		s.plan = "only"
	case 15, 16:
		s.fault = drawOne(t, "assert", "duplicate", "bad value")
	}
	return s.play
}

func (s runStep) play(r *playback) {
	s.options.Full = r.full
	delivery := s.delivery(r)
	if r.load == "constant scope" && r.slice != s.slice {
		r.slice = s.slice
		r.note("PART=%d", r.slice)
		r.open()
	}
	if !s.options.CoupleOnly {
		r.deliver(s.stream, delivery)
	}
	after := r.begin()
	counts, stops, failure := s.predict(after, delivery)
	if errors.Is(failure, errUnspecified) {
		return
	}
	if s.fault == "assert" {
		r.exec("INSERT INTO violation DEFAULT VALUES")
		defer r.exec("DELETE FROM violation")
	}
	var plan *couplet.Report
	if s.plan != "" {
		var changes []couplet.Change
		plan, _ = r.command("plan "+s.String(), r.begin(), failure, func(ctx context.Context) (*couplet.Report, error) {
			return r.client.Plan(ctx, s.stream, s.options, func(c couplet.Change) error {
				changes = append(changes, c)
				return nil
			})
		})
		if failure == nil {
			r.checkCounts(counts, plan)
			r.checkPlan(changes, after)
			r.same("number of guards", len(stops), len(plan.Guards))
		}
	}
	switch {
	case s.plan == "only":
	case failure != nil:
		_, _ = s.run(r, r.begin(), failure)
	case s.passGuards(r, stops):
		for name := range counts {
			delete(r.unapplied, name)
		}
		report, _ := s.run(r, after, nil)
		r.checkCounts(counts, report)
		if plan != nil {
			r.same("counts of the plan and the run", []any{plan.Refresh, plan.Couples}, []any{report.Refresh, report.Couples})
		}
		if r.maxRejects > 0 {
			r.same("rejects", fmt.Sprint(len(r.rejects[s.stream])), r.site.Value("SELECT count(*) FROM couplet.rejects"))
		}
	}
}

func (s runStep) run(r *playback, after *mergeModel, failure error) (*couplet.Report, error) {
	return r.command("run "+s.String(), after, failure, func(ctx context.Context) (*couplet.Report, error) {
		return r.client.Run(ctx, s.stream, s.options)
	})
}

// passGuards plays the runs that guards stop, and reports whether the options now let one through.
// Each guard needs its own approval, in whichever order they come.
func (s *runStep) passGuards(r *playback, stops []couplet.GuardCode) bool {
	for rest := slices.Clone(stops); len(rest) > 0; {
		report, err := s.run(r, r.begin(), fmt.Errorf("one of %v stops it", rest))
		guard, stopped := errors.AsType[*couplet.GuardError](err)
		if !stopped || !slices.Contains(rest, guard.Code) {
			r.fail("the model's guards are %v, and the engine's error is %#v", rest, err)
		}
		if s.onStop == "" {
			return false
		}
		if s.onStop == "flags" && !slices.Contains(stops, couplet.EmptySource) {
			for _, code := range stops {
				deletes := code == couplet.MaxDelete || code == couplet.MaxLocalDelete || code == couplet.EmptiedTarget
				s.options.AllowDeletes, s.options.Force = s.options.AllowDeletes || deletes, s.options.Force || !deletes
			}
			break
		}
		s.options.Approve = report.ID
		rest = slices.DeleteFunc(rest, func(code couplet.GuardCode) bool { return code == guard.Code })
	}
	return true
}

func (s runStep) String() string {
	text := s.stream
	if s.options.RefreshOnly {
		text += " --refresh-only"
	}
	if s.options.CoupleOnly {
		text += " --couple-only"
	}
	if s.options.AllowDeletes {
		text += " --allow-deletes"
	}
	if s.options.Force {
		text += " --force"
	}
	if s.options.Approve != 0 {
		text += fmt.Sprint(" --approve ", s.options.Approve)
	}
	for _, name := range s.options.Couples {
		text += " --couple " + name
	}
	return text
}

// predict runs the model, and returns each couple's counts and the guards that stop the run.
func (s runStep) predict(m *mergeModel, delivery []feedRecord) (counts map[string]*tally, stops []couplet.GuardCode, err error) {
	if !s.options.CoupleOnly {
		err = m.refresh(s.stream, delivery, s.slice)
	} else if !m.started[s.stream] && m.managed() {
		err = errors.New("there is no stream table yet")
	}
	if err != nil {
		return nil, nil, err
	}
	m.started[s.stream] = true
	for _, at := range m.handles(itemTable) {
		m.dropUnmappedBases(at)
		for _, c := range m.couplesOf(s.stream) {
			m.arrived[claim{c.name, at}] = m.arrived[claim{c.name, at}] || s.options.CoupleOnly && !m.incremental()
		}
	}
	couples := slices.DeleteFunc(m.couplesOf(s.stream), func(c modelCouple) bool {
		return s.options.RefreshOnly || s.options.Couples != nil && s.options.Couples[0] != c.name
	})
	if counts, err = m.couple(couples); err != nil {
		return nil, nil, err
	}
	for _, c := range couples {
		stops = append(stops, m.stops(c, *counts[c.name])...)
	}
	if s.fault == "assert" {
		stops = append(stops, couplet.Assert)
	}
	if m.retain {
		err = m.expire(s.stream, len(couples) > 0)
	}
	return counts, stops, err
}
