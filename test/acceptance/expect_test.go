package acceptance_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/couplet-db/couplet"
)

func (s *site) equal(what string, got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *site) equalInAnyOrder(what string, got, want []string) {
	s.t.Helper()
	s.equal(what, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// expect compares the rows of a query, in any order.
func (s *site) expect(query string, want ...string) {
	s.t.Helper()
	s.equalInAnyOrder(query, s.Rows(query), want)
}

// counts compares each couple's counts that are not zero, spelled as in "inserted 2, held 1".
func (s *site) counts(report *couplet.Report, want ...string) {
	s.t.Helper()
	names := []string{"inserted", "updated", "deleted", "adopted", "overridden", "excluded", "held", "waiting"}
	var got []string
	for _, c := range report.Couples {
		var parts []string
		for i, n := range []int64{c.Inserted, c.Updated, c.Deleted, c.Adopted, c.Overridden, c.Excluded, c.Held, c.Waiting} {
			if n != 0 {
				parts = append(parts, fmt.Sprint(names[i], " ", n))
			}
		}
		got = append(got, strings.Join(parts, ", "))
	}
	s.equal("counts", got, want)
}

// differs compares all that Overrides lists, spelled as in "held 7" and "override 7 name: local, not upstream".
func (s *site) differs(want ...string) {
	s.t.Helper()
	s.differsIn(couplet.Selection{}, want...)
}

func (s *site) differsIn(selection couplet.Selection, want ...string) {
	s.t.Helper()
	var got []string
	for _, d := range s.overrides(selection) {
		line := d.Kind + " " + strings.Join(d.Handle, ",")
		if d.Kind == "override" {
			line += fmt.Sprintf(" %s: %s, not %s", d.Column, spelled(d.Local), spelled(d.Upstream))
		}
		got = append(got, line)
	}
	s.equalInAnyOrder("differences", got, want)
}

func spelled(value *string) string {
	if value == nil {
		return "NULL"
	}
	return *value
}

// mentions checks that a message has each fact. A fact that starts or ends with a digit is not part of a longer number.
func (s *site) mentions(message string, facts ...string) {
	s.t.Helper()
	message = strings.ReplaceAll(message, s.Dir, "")
	for _, fact := range facts {
		pattern := regexp.MustCompile(`^\d`).ReplaceAllString(regexp.QuoteMeta(fact), `\b$0`)
		pattern = regexp.MustCompile(`\d$`).ReplaceAllString(pattern, `$0\b`)
		if !regexp.MustCompile(pattern).MatchString(message) {
			s.t.Fatalf("no mention of %q in: %s", fact, message)
		}
	}
}

// fails checks that a run fails on its data, names the facts, and changes nothing.
func (s *site) fails(stream string, facts ...string) {
	s.t.Helper()
	s.failsWith(stream, couplet.RunOptions{}, facts...)
}

func (s *site) failsWith(stream string, options couplet.RunOptions, facts ...string) {
	s.t.Helper()
	if err := s.refuses(stream, options, facts...); isConfigError(err) {
		s.t.Fatalf("is a configuration error: %v", err)
	}
}

// misconfigured is fails for a fault of the configuration.
func (s *site) misconfigured(stream string, facts ...string) {
	s.t.Helper()
	if err := s.refuses(stream, couplet.RunOptions{}, facts...); !isConfigError(err) {
		s.t.Fatalf("is not a configuration error: %v", err)
	}
}

// refuses is fails for either kind of error.
func (s *site) refuses(stream string, options couplet.RunOptions, facts ...string) error {
	s.t.Helper()
	return s.rejects(func(ctx context.Context, c *couplet.Client) error {
		_, err := c.Run(ctx, stream, options)
		return err
	}, facts...)
}

// rejects is refuses for any call.
func (s *site) rejects(use func(context.Context, *couplet.Client) error, facts ...string) error {
	s.t.Helper()
	s.justRan = ""
	err := s.harmless(use)
	if err == nil {
		s.t.Fatalf("no error; want one that mentions %q", facts)
	}
	s.mentions(err.Error(), facts...)
	return err
}

func isConfigError(err error) bool {
	_, is := errors.AsType[*couplet.ConfigError](err)
	return is
}

// harmless is call for what must write no row, not even of Couplet's own state.
func (s *site) harmless(use func(context.Context, *couplet.Client) error) error {
	s.t.Helper()
	const everything = `(n.nspname, c.relname) NOT IN (SELECT 'couplet', unnest('{runs,run_details,progress,version}'::text[]))`
	before := s.versions(everything)
	err := s.call(use)
	s.equal(fmt.Sprintf("rows written by a call that returned %v", err), s.versions(everything), before)
	return err
}

// idle checks that another run, and a full one, write no row and use no sequence outside Couplet's schemas.
func (s *site) idle(stream string) {
	s.t.Helper()
	state := func() []string {
		return append(s.versions(`n.nspname NOT IN ('couplet', 'couplet_data', 'staging')`),
			s.Rows(`SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'public' ORDER BY 1`)...)
	}
	before := state()
	for _, full := range []bool{false, true} {
		s.run(stream, couplet.RunOptions{Full: full, CoupleOnly: s.appends})
		s.equal(fmt.Sprintf("rows written by a needless run (full: %v)", full), state(), before)
	}
}

// versions lists each row version in the tables that meet a condition on pg_class c and pg_namespace n.
func (s *site) versions(condition string) []string {
	s.t.Helper()
	selects := s.Rows(`
		SELECT format('SELECT %L, xmin::text, ctid::text, left(ROW(t.*)::text, 200) FROM ONLY %s t', c.relname, c.oid::regclass)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind = 'r' AND c.relpersistence <> 't' AND n.nspname NOT IN ('pg_catalog', 'information_schema') AND ` + condition)
	if len(selects) == 0 {
		return nil
	}
	return s.Rows(strings.Join(selects, " UNION ALL ") + " ORDER BY 1, 3")
}
