package scaffold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/source"
)

// maxPasses bounds how often a file is read in search of the settings that cure its faults.
const maxPasses = 16

// reasons says why each key that a draft can add by itself was added.
var reasons = map[string]string{
	"quote":       "the whole file reads well with that quoting, and not with the default",
	"escape":      "the whole file reads well if a backslash escapes, and not otherwise",
	"nulls":       "the file writes NULL as a database's dump does",
	"comment":     "some lines look like comments",
	"footer":      "the last line looks like a footer; a delivery without it will be refused",
	"short_rows":  "records in the middle of the file lack their last cells, which will be NULL",
	"header_rows": "the header takes two rows",
	"trim":        "values are padded with spaces",
}

var twoHeaderRows = source.Setting{"header_rows": "2"}

// search looks for the source's settings under which the whole of a file reads well.
type search struct {
	// read reads the whole source with settings added to those that the user gave. It returns nil if they do not go together.
	read func(context.Context, source.Setting) (*drafter, error)
	// given has the keys that the user gave, which stay as they are.
	given []string
	// tried has the flags of each pass.
	tried map[string]bool
	// fitting has the readings with no bad row.
	fitting []*drafter
	// unfinished is set if maxPasses left some settings untried.
	unfinished bool
}

// readBest reads the source and, if it is a file with faults, looks for the settings that cure them.
func readBest(ctx context.Context, tx pgx.Tx, in Input) (best *drafter, err error) {
	var all []*drafter
	defer func() {
		for _, d := range all {
			if d != best {
				d.hashes.close()
			}
		}
	}()
	s := &search{given: in.Given, tried: map[string]bool{}, read: func(ctx context.Context, added source.Setting) (*drafter, error) {
		d := &drafter{Input: in, tx: tx, added: added, keyChecks: map[string]keyCheck{}}
		all = append(all, d)
		err := d.read(ctx)
		if _, invalid := errors.AsType[*config.Error](err); invalid && added != nil {
			return nil, nil
		} else if _, inData := errors.AsType[*failure.DataError](err); inData {
			d.stopped, err = err, nil
		}
		if added != nil && d.fault() != nil {
			d.hashes.close() // No draft is made from it, and the next pass needs the room.
		}
		return d, err
	}}
	d, err := s.read(ctx, nil)
	if err == nil && in.IsFile {
		d, err = s.best(ctx, d)
	}
	if err != nil {
		return nil, err
	} else if d.stopped != nil {
		return nil, fmt.Errorf("%w%s", d.stopped, flagAdvice(d.stoppedRemedies()))
	}
	return d, nil
}

// best returns the reading to draft from. It is first itself unless the file settles on another.
func (s *search) best(ctx context.Context, first *drafter) (*drafter, error) {
	start, err := first, error(nil)
	if added, ok := s.extend(first, twoHeaderRows); ok && first.matchesMoreWith(ctx, added) {
		start, err = s.read(ctx, added)
	}
	if err == nil {
		err = s.cure(ctx, start)
	}
	if err != nil {
		return nil, err
	}
	if len(s.fitting) == 0 || s.unfinished {
		return first, nil
	}
	// A reading that puts a word among numbers, or NULL where there can be none, is no rival to one that does not.
	best := slices.MinFunc(s.fitting, func(a, b *drafter) int { return a.misfits() - b.misfits() })
	rivals := slices.DeleteFunc(s.fitting, func(d *drafter) bool { return d != best && (d.misfits() > best.misfits() || d.digest == best.digest) })
	if len(rivals) > 1 {
		choices := each(rivals, func(d *drafter) string { return fmt.Sprintf("%s (%s)", flags(d.added), rows(d.Rows)) })
		return nil, fmt.Errorf("%w\nthe whole file can be read in more than one way, so nothing was written; run init again with %s",
			start.fault(), strings.Join(choices, " or "))
	}
	if best.keepsRealQuotes() {
		return first, nil
	}
	best, err = s.refine(ctx, best, twoHeaderRows, (*drafter).mayStartWithUnits, (*drafter).startsWithUnits)
	if err != nil {
		return nil, err
	}
	return s.refine(ctx, best, source.Setting{"trim": "true"}, (*drafter).isPadded, func(_, _ *drafter) bool { return true })
}

// cure tries each setting that a reading's fault suggests, and then those that the next fault does.
func (s *search) cure(ctx context.Context, d *drafter) error {
	if d.fault() == nil {
		s.fitting = append(s.fitting, d)
		return nil
	}
	for _, setting := range d.remedies() {
		added, ok := s.extend(d, setting)
		if !ok || s.tried[flags(added)] || setting["short_rows"] != "" && d.bad.onlyLastIsShort() {
			continue
		}
		if len(s.tried) == maxPasses {
			s.unfinished = true
			return nil
		}
		s.tried[flags(added)] = true
		next, err := s.read(ctx, added)
		if err == nil && next != nil && (added["short_rows"] == "" || next.padsWell(d)) && (setting["comment"] == "" || next.keepsRecords(d)) {
			err = s.cure(ctx, next)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refine tries a setting that no fault suggests, if the reading shows a sign of it, and takes it if the result confirms that.
func (s *search) refine(ctx context.Context, d *drafter, setting source.Setting, sign func(*drafter) bool, confirms func(d, next *drafter) bool) (*drafter, error) {
	added, ok := s.extend(d, setting)
	if !ok || !sign(d) {
		return d, nil
	}
	next, err := s.read(ctx, added)
	if err != nil || next == nil || next.fault() != nil || !confirms(d, next) {
		return d, err
	}
	return next, nil
}

// extend joins a setting to those of a reading. It fails if a key has a value already, or is not one that a draft may add.
func (s *search) extend(d *drafter, setting source.Setting) (source.Setting, bool) {
	added := source.Setting{}
	maps.Copy(added, d.added)
	for key, value := range setting {
		if old, has := added[key]; has && old != value || reasons[key] == "" {
			return nil, false
		}
		if !slices.Contains(s.given, key) {
			added[key] = value
		}
	}
	return added, len(added) > len(d.added)
}

// fault is what ended the reading, or else its first bad row, or nil.
func (d *drafter) fault() error {
	if d.stopped == nil && d.bad.count > 0 {
		return d.unreadablef("%s %w", d.layout.Name, d.bad.first)
	}
	return d.stopped
}

// remedies lists the alternative settings that the reader suggests for the earliest fault.
func (d *drafter) remedies() []source.Setting {
	if late := d.stoppedRemedies(); late != nil && (d.bad.remedies == nil || pads(d.bad.remedies)) {
		return late
	}
	return d.bad.remedies
}

func (d *drafter) stoppedRemedies() []source.Setting {
	if fault, ok := errors.AsType[*failure.DataError](d.stopped); ok {
		return fault.Settings
	}
	return nil
}

// flagAdvice restates remedies as flags, for the end of a message.
func flagAdvice(remedies []source.Setting) string {
	if len(remedies) == 0 {
		return ""
	}
	return "; init takes " + strings.Join(each(remedies, flags), " or ")
}

// explainSettings notes why each setting was added.
func (d *drafter) explainSettings() {
	for _, key := range slices.Sorted(maps.Keys(d.added)) {
		reason := reasons[key]
		if d.added[key] == "none" && key != "quote" {
			reason = "the file also reads in another way, which fits the table less well"
		}
		d.notef("the source has %s, since %s", settingEntry(key, d.added[key]), reason)
	}
}

// flags writes settings as init's flags, ready for a shell.
func flags(setting source.Setting) string {
	return strings.Join(each(slices.Sorted(maps.Keys(setting)), func(key string) string {
		name := strings.ReplaceAll(key, "_", "-")
		if key == "nulls" {
			name = "null"
		}
		return "--" + name + " " + shellWord(setting[key])
	}), " ")
}

var plainWord = regexp.MustCompile(`^[\w./]+$`)

func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case word == "'":
		return `"'"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
