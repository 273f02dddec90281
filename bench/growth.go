package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

const studyRounds = 3

// apart runs a study on a server of its own, with other settings, which goes with its files when the study ends.
func (l *lab) apart(ctx context.Context, settings map[string]string, study func(*lab) error) error {
	own, err := openLab(ctx, l.couplet, l.serverBin, settings)
	if err != nil {
		return err
	}
	return errors.Join(study(own), own.close())
}

// firstLoad makes the database for a study that runs in place, and keeps no template.
func (l *lab) firstLoad(ctx context.Context, first feed) (s sample, err error) {
	if err := l.query(ctx, "postgres", "CREATE DATABASE "+runDatabase); err != nil {
		return s, err
	}
	if err := l.take(ctx, psql("staff/schema.sql", nil), runDatabase); err != nil {
		return s, err
	}
	return l.runInPlace(ctx, first)
}

func (l *lab) runInPlace(ctx context.Context, f feed) (sample, error) {
	p, err := l.process(ctx, couplet("staff", f, "run"), runDatabase)
	if err != nil {
		return sample{}, err
	}
	return l.cost(ctx, p)
}

func (l *lab) settle(ctx context.Context) error {
	return errors.Join(l.query(ctx, runDatabase, "VACUUM ANALYZE"), l.query(ctx, runDatabase, "CHECKPOINT"))
}

// scaleStudy goes to and fro between two deliveries that differ by 1%, which spares a copy of the database.
type scaleStudy struct{ rows int }

func (s scaleStudy) compare(ctx context.Context, l *lab) (string, error) {
	lines := []string{"rows\tseconds\tµs a row\tpeak MB\tfirst load s\tfirst load peak MB"}
	var perRow []float64
	for _, rows := range []int{s.rows, s.rows * 10} {
		err := l.apart(ctx, map[string]string{"min_wal_size": "4GB", "max_wal_size": "6GB"}, func(l *lab) error {
			first, err := l.firstLoad(ctx, staff{rows: rows})
			samples := make([]sample, studyRounds)
			for round := 0; round < studyRounds && err == nil; round++ {
				if err = l.settle(ctx); err == nil {
					samples[round], err = l.runInPlace(ctx, staff{rows: rows, percent: 1 - round%2})
				}
			}
			if err != nil {
				return err
			}
			run := summarise(samples)
			perRow = append(perRow, run.seconds*1e6/float64(rows))
			lines = append(lines, fmt.Sprintf("%d\t%.3f\t%.3f\t%.0f\t%.3f\t%.0f", rows, run.seconds, perRow[len(perRow)-1],
				run.peakBytes/mb, first.seconds, first.peakBytes/mb))
			return l.expectTotals(ctx, staff{rows: rows, percent: studyRounds % 2})
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("1%% changed, median of %d: a row takes %.2f times as long at ten times the size\n%s",
		studyRounds, perRow[1]/perRow[0], columns(lines...)), nil
}

// expectTotals checks the target where there is no baseline to compare it with.
func (l *lab) expectTotals(ctx context.Context, f staff) error {
	cents := 0
	for p := range f.people() {
		cents += p.cents
	}
	return l.expectPayroll(ctx, f.rows, cents)
}

func (l *lab) expectPayroll(ctx context.Context, rows, cents int) error {
	var got string
	if err := l.query(ctx, runDatabase, "SELECT format('%s rows and %s cents', count(*), round(sum(salary) * 100)) FROM person", &got); err != nil {
		return err
	}
	return sameRows(got, fmt.Sprintf("%d rows and %d cents", rows, cents))
}

// ageStudy follows a first load, which is run 1, with runs that each change 1% of what the one before left.
// It measures the journal after the run journalAt.
type ageStudy struct{ rows, runs, journalAt int }

func (s ageStudy) follow(ctx context.Context, l *lab) (string, error) {
	const sizes = `SELECT sum(size) FILTER (WHERE schema = 'couplet_data'), sum(size) FILTER (WHERE schema = 'couplet'),
			sum(size) FILTER (WHERE schema = 'pg_catalog'), sum(size) FILTER (WHERE schema = 'public')
		FROM (SELECT relnamespace::regnamespace::text, pg_total_relation_size(oid) FROM pg_class WHERE relkind = 'r') t (schema, size)`
	lines := []string{"after run\tstream table MB\tcouplet schema MB\tcatalog MB\ttarget MB"}
	seconds := make([]float64, s.runs+1)
	settings := map[string]string{"autovacuum": "on", "autovacuum_naptime": "1s", "min_wal_size": "2GB", "max_wal_size": "4GB"}
	baseline, err := l.baselineSeconds(ctx, ordinaryDay("", "", s.rows), studyRounds)
	if err != nil {
		return "", err
	}
	journal, ofJournal := journalStudy{baseline: baseline}, ""
	err = l.apart(ctx, settings, func(l *lab) (err error) {
		f := newChurn(s.rows)
		if _, err := l.firstLoad(ctx, f); err != nil {
			return err
		}
		if err := l.settle(ctx); err != nil {
			return err
		}
		for run := 2; run <= s.runs; run++ {
			journal.handle = f.change(run)
			if run == s.journalAt {
				if journal.before, err = l.digest(ctx, runDatabase, wholeRows); err != nil {
					return err
				}
			}
			if err := os.Remove(filepath.Join(l.dir, f.name())); err != nil {
				return err
			}
			took, err := l.runInPlace(ctx, f)
			if err != nil {
				return fmt.Errorf("run %d: %w", run, err)
			}
			seconds[run] = took.seconds
			if run == 2 || run == s.runs/2 || run == s.runs {
				var stream, own, catalog, target float64
				if err := l.query(ctx, runDatabase, sizes, &stream, &own, &catalog, &target); err != nil {
					return err
				}
				lines = append(lines, fmt.Sprintf("%d\t%.1f\t%.2f\t%.2f\t%.1f", run, stream/mb, own/mb, catalog/mb, target/mb))
			}
			if run == s.journalAt {
				if ofJournal, err = journal.measure(ctx, l); err != nil {
					return err
				}
			}
		}
		return l.expectPayroll(ctx, s.rows, f.cents)
	})
	young, old := median(seconds[2:5]), median(seconds[s.runs-2:])
	return fmt.Sprintf("1%% churn, autovacuum on: median %.3f s for runs 2-4, %.3f s for runs %d-%d, %.2f times as long\n%s\n\n%s",
		young, old, s.runs-2, s.runs, old/young, columns(lines...), ofJournal), err
}

// churn is a staff feed that is kept in memory and changed in place, so its file must be removed after a change.
type churn struct {
	records []churned
	cents   int
	line    bytes.Buffer
	w       *bufio.Writer
}

type churned struct {
	n, cents int
	line     string
}

func newChurn(rows int) *churn {
	c := &churn{records: make([]churned, rows)}
	c.w = bufio.NewWriter(&c.line)
	i := 0
	for n := range (staff{rows: rows}).records() {
		c.set(i, n, 0)
		i++
	}
	return c
}

func (c *churn) set(i, n, rise int) {
	p := newPerson(n, rise)
	c.line.Reset()
	p.writeCSV(c.w)
	c.w.Flush()
	c.cents += p.cents - c.records[i].cents
	c.records[i] = churned{n, p.cents, c.line.String()}
}

// change gives 1% of the rows a new salary or, to a tenth of those, another person. It returns the handle of one of them.
func (c *churn) change(run int) (handle string) {
	rows := len(c.records)
	for k, i := range rand.New(rand.NewPCG(6, uint64(run))).Perm(rows)[:max(rows/100, 1)] {
		n := c.records[i].n
		if k%10 == 9 {
			n += rows
		}
		c.set(i, n, run)
		if k == 0 {
			handle = newPerson(n, run).empNo
		}
	}
	return handle
}

func (c *churn) name() string { return "churn.csv" }

func (c *churn) write(w *bufio.Writer) error {
	fmt.Fprintln(w, staffHeader)
	for _, r := range c.records {
		_, _ = w.WriteString(r.line)
	}
	return nil
}
