package cli

import (
	"slices"

	"github.com/couplet-db/couplet"
)

// sampleSize is how many rows a plan shows of each action of each couple.
const sampleSize = 5

type action struct {
	name, sign, rest string
	colour           colour
}

// actions are in the order that they are shown.
var actions = []action{
	{"insert", "+", "to insert", green},
	{"update", "~", "to update", yellow},
	{"delete", "-", "to delete", red},
	{"hold", "!", "to hold", cyan},
	{"wait", "?", "to wait", cyan},
	{"override", "=", "with an override", cyan},
	{"exclusion", "=", "deleted locally", cyan},
}

// diff keeps a sample of one stream's changes, and counts the rest.
type diff struct {
	stream  string
	couples []string
	samples map[diffKey]*sample
}

type diffKey struct{ couple, action string }

type sample struct {
	changes []couplet.Change
	more    int64
}

func (d *diff) add(c couplet.Change) error {
	key := diffKey{c.Couple, c.Action}
	s := d.samples[key]
	if s == nil {
		if d.samples == nil {
			d.stream, d.samples = c.Stream, map[diffKey]*sample{}
		}
		if !slices.Contains(d.couples, c.Couple) {
			d.couples = append(d.couples, c.Couple)
		}
		s = &sample{}
		d.samples[key] = s
	}
	if len(s.changes) < sampleSize {
		s.changes = append(s.changes, c)
	} else {
		s.more++
	}
	return nil
}

func (d *diff) print(out *screen) {
	for _, couple := range d.couples {
		out.line("%s", out.paint(bold, d.stream+"."+couple))
		for _, action := range actions {
			s := d.samples[diffKey{couple, action.name}]
			if s == nil {
				continue
			}
			for _, c := range s.changes {
				printChange(out, c)
			}
			if s.more > 0 {
				out.line("  %s", out.paint(faint, "… and "+number(s.more)+" more "+action.rest))
			}
		}
		out.line("")
	}
}

func printChange(out *screen, c couplet.Change) {
	shown := action{sign: "=", colour: cyan}
	if i := slices.IndexFunc(actions, func(a action) bool { return a.name == c.Action }); i >= 0 {
		shown = actions[i]
	}
	reason := ""
	if c.Table != "" {
		reason = ": in " + c.Table + ", which refers to the target"
	}
	if c.Reason != "" {
		reason += ": " + c.Reason
	}
	out.line("  %s%s", out.paint(shown.colour, shown.sign+" "+c.Action+" "+handleText(c.HandleKeys.Labels(c.Handle))), reason)
	printCells(out, c)
}

func printCells(out *screen, c couplet.Change) {
	for _, cell := range c.Cells {
		before, after := shortenPair(cell.BeforeKey.LabelCell(cell.Before), cell.AfterKey.LabelCell(cell.After), out.valueWidth(12+width(cell.Column)))
		switch c.Action {
		case "update":
			out.line("      %s: %s → %s", cell.Column, out.paint(red, before), out.paint(green, after))
		case "override", "keep":
			out.line("      %s: stays %s, upstream has %s", cell.Column, out.paint(cyan, before), out.paint(faint, after))
		case "leave":
			out.line("      %s: stays %s, was %s", cell.Column, out.paint(cyan, before), out.paint(faint, after))
		case "insert":
			out.line("      %s: %s", cell.Column, out.paint(green, after))
		case "delete":
			out.line("      %s: %s", cell.Column, out.paint(red, before))
		default:
			out.line("      %s: upstream has %s", cell.Column, out.paint(faint, after))
		}
	}
}
