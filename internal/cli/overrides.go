package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) overrides() *cobra.Command {
	var scope []string
	var filter couplet.Filter
	command := &cobra.Command{
		Use:   "overrides [STREAM[.COUPLE]]",
		Short: "List where targets differ from upstream",
		Long: `Overrides lists edited cells with their local and upstream values, rows deleted locally (exclusions),
held and waiting rows, and local rows. Long values are cut on a terminal; a pipe or --json gets all of them.
A conflict is an override whose upstream value has changed since the edit. It ends with couplet keep or couplet release.`,
		Example: `  couplet overrides
  couplet overrides --conflicts
  couplet overrides hr.people --scope tenant_id=42
  couplet overrides hr --json | jq 'select(.kind == "exclusion")'`,
		Args: arguments(0, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) (err error) {
			if filter.Selection, err = selection(client.Streams(), args, scope); err != nil {
				return err
			}
			if a.json {
				return client.Overrides(ctx, filter, func(d couplet.Difference) error { return a.out.object(d) })
			}
			if filter.Conflicts {
				return a.out.conflicts(ctx, client, filter)
			}
			list := newDifferences(a.out)
			if err := client.Overrides(ctx, filter, list.add); err != nil {
				return err
			}
			return list.finish()
		}),
	}
	command.Flags().BoolVar(&filter.Conflicts, "conflicts", false, "only conflicts, with upstream's earlier value")
	addScopeFlag(command, &scope)
	return command
}

// conflicts prints the table of overrides --conflicts.
func (s *screen) conflicts(ctx context.Context, client *couplet.Client, filter couplet.Filter) error {
	t := newTable(s, "COUPLE", "HANDLE", "COLUMN", "LOCAL", "UPSTREAM WAS", "UPSTREAM NOW", ">RUN", "CHANGED")
	valueWidth := s.valueWidth(otherColumnsWidth) / 3 * 2 // Three values take the room of two.
	err := client.Overrides(ctx, filter, func(d couplet.Difference) error {
		latest := d.UpstreamKey.LabelCell(d.Upstream)
		local, _ := shortenPair(d.LocalKey.LabelCell(d.Local), latest, valueWidth)
		earlier, upstream := shortenPair(d.Conflict.EarlierKey.LabelCell(d.Conflict.Earlier), latest, valueWidth)
		return t.add(d.Stream+"."+d.Couple, handleText(d.HandleKeys.Labels(d.Handle)), d.Column, local, earlier, upstream, strconv.FormatInt(d.Conflict.Run, 10), formatTime(d.Conflict.Changed))
	})
	if err == nil {
		err = t.flush()
	}
	if err == nil {
		s.line("%s", counted(t.rows, "conflict"))
	}
	return err
}

// otherColumnsWidth is about what a row takes besides its two values.
const otherColumnsWidth = 64

// differences is the table that overrides prints.
type differences struct {
	out    *screen
	table  *table
	counts map[string]int64
}

func newDifferences(out *screen) *differences {
	return &differences{out, newTable(out, "COUPLE", "KIND", "HANDLE", "COLUMN", "LOCAL", "UPSTREAM", "REASON"), map[string]int64{}}
}

func (l *differences) add(d couplet.Difference) error {
	l.counts[d.Kind]++
	if d.Conflict != nil {
		d.Reason = "conflict"
	}
	var local, upstream string
	var below []string
	if d.Kind == "override" {
		local, upstream = shortenPair(d.LocalKey.LabelCell(d.Local), d.UpstreamKey.LabelCell(d.Upstream), l.out.valueWidth(otherColumnsWidth))
	} else {
		below = append(l.wholeRow("local", d.Local), l.wholeRow("upstream", d.Upstream)...)
		below = append(below, localKeys(d)...)
	}
	return l.table.addWithDetails(below, d.Stream+"."+d.Couple, d.Kind, handleText(d.HandleKeys.Labels(d.Handle)), d.Column, local, upstream, d.Reason)
}

// wholeRow is the line that shows one side's row, if that side has it.
func (l *differences) wholeRow(side string, object *string) []string {
	if object == nil {
		return nil
	}
	line := side + ": " + escape(*object)
	if l.out.isTerminal() {
		line = shorten(line, l.out.width-2)
	}
	return []string{line}
}

func (l *differences) finish() error {
	if err := l.table.flush(); err != nil {
		return err
	}
	var totals []string
	for _, noun := range []string{"override", "exclusion", "held row", "waiting row", "local row"} {
		if n := l.counts[strings.TrimSuffix(noun, " row")]; n > 0 {
			totals = append(totals, counted(n, noun))
		}
	}
	l.out.line("%s", cmp.Or(strings.Join(totals, ", "), "no differences from upstream"))
	return nil
}
