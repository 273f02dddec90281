package demo_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet/internal/cli"
	"github.com/couplet-db/couplet/internal/demo"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// tables returns the rows of each table shown.
func tables(transcript string) [][]string {
	var shown [][]string
	for _, part := range strings.Split(transcript, "=> SELECT")[1:] {
		table, _, _ := strings.Cut(part, "\n\n")
		var rows []string
		for _, line := range strings.Split(table, "\n")[2:] {
			rows = append(rows, strings.Join(strings.Fields(line), " "))
		}
		shown = append(shown, rows)
	}
	return shown
}

func TestTheStoryIsTrue(t *testing.T) {
	own := pgtest.New(t)
	t.Setenv("DATABASE_URL", own.URL)
	var out strings.Builder
	if status := cli.Main(t.Context(), []string{"demo"}, nil, &out, &out); status != 0 {
		t.Fatalf("status %d:\n%s", status, &out)
	}

	const (
		amara = "1 | E1 | Amara Okafor | Finance | 2019-03-04 | "
		bob   = "2 | E2 | Bob Lindqvist | Engineering | 2021-09-13 | "
		chen  = "3 | E3 | Chen Yu | Sales | 2022-01-10 | 54000"
		ines  = "4 | E4 | Inês Duarte | Sales | 2023-06-19 | 72000"
		tariq = "5 | E5 | Tariq Haddad | Support | 2024-02-05 | 42000"
	)
	tuesday := []string{amara + "60000", bob + "48000", ines, tariq}
	want := [][]string{
		{amara + "60000", "2 | E2 | Robert Lindqvist | Support | 2021-09-13 | 48000", chen, ines},
		{amara + "60000", "2 | E2 | Bob Lindqvist | Support | 2021-09-13 | 48000", chen, ines},
		tuesday,
		tuesday,
		{amara + "5000", bob + "4000"},
		{amara + "5000", bob + "50000"},
		{amara + "60000", bob + "50000", ines, tariq},
		{"1 | E1 | Amara Okafor | Legal | 2019-03-04 | 60000", bob + "50000", ines, tariq},
	}
	if diff := cmp.Diff(want, tables(out.String())); diff != "" {
		t.Error(diff)
	}
	for _, reason := range []string{`people.csv line 5, column "hired"`, "run 4, which was undone"} {
		if !strings.Contains(out.String(), reason) {
			t.Errorf("no mention of %s in:\n%s", reason, &out)
		}
	}
	if got := own.Value("SELECT to_regnamespace('couplet')"); got != "NULL" {
		t.Error("the demo wrote to the user's own database")
	}
}

func TestAnUnexpectedFailureStopsTheStory(t *testing.T) {
	err := demo.Play(t.Context(), io.Discard, "", func(context.Context, ...string) int { return 2 })
	if err == nil || !strings.Contains(err.Error(), "status 2") {
		t.Errorf("got %v, want the run's status", err)
	}
}

func TestCancellingStopsTheStory(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := demo.Play(ctx, io.Discard, "", func(context.Context, ...string) int {
		cancel()
		return 1
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}
