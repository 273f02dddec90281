package values

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// A Guess is what all the cells of a column say about it.
type Guess struct {
	// Type is the proposed type, as in CREATE TABLE. It is empty if the guesser was given one.
	Type string
	// Format, Years, Decimal and Thousands are the settings that the cells need, where they allow only one reading.
	Format, Years, Decimal, Thousands string
	// Ambiguous is set if the cells need a setting, and could mean different things. Example is such a cell.
	// With Ambiguous unset, Example is a cell that no setting reads as the type given, or is empty.
	Ambiguous bool
	Example   string
}

// A reading is one way to take a column, which every cell so far has allowed.
type reading struct {
	builtin  string
	settings Settings
	codec    *Codec
	// digest sums up the values read, so that readings which differ on any cell can be told apart.
	digest uint64
	// traits are those of the cells, each with its first example.
	traits map[Trait]string
	// doubtful is the first cell whose two-digit year needs years, and past is set once such a year is in the 1900s.
	doubtful string
	past     bool
}

// add reports whether the reading allows a cell, whose value is given, beside the earlier ones.
func (r *reading) add(text, value []byte) bool {
	notation, currency := r.codec.Traits(text)
	for _, trait := range [...]Trait{notation, currency} {
		if trait == "" || r.has(trait) {
			continue
		}
		for other := range r.traits {
			if trait.Currency() != "" && other.Currency() != "" {
				return false
			}
		}
		r.traits[trait] = string(text)
	}
	if r.settings.Years != "" && !isoDate.Match(text) {
		year, _ := (&cursor{text: value}).number(4)
		if r.past = r.past || year > 0 && year < 2000; year > defaultYears.last && r.doubtful == "" {
			r.doubtful = string(text)
		}
	}
	return (!r.has(DayFirst) || !r.has(MonthFirst)) && (!r.has(DecimalComma) || r.either() == "")
}

func (r *reading) has(trait Trait) bool { return r.traits[trait] != "" }

// either returns a number whose mark could be read in two ways, or "".
func (r *reading) either() string { return cmp.Or(r.traits[EitherAmount], r.traits[EitherPoint]) }

// A Guesser finds a column's type and settings by trying the load's own parsers on every cell.
type Guesser struct {
	// Delimiter is that of the file, or empty.
	Delimiter string

	propose  bool
	readings []*reading
	cells    int
	// unread is the first cell that needs a setting, and fatal the one that ended the last reading.
	unread, fatal string
	// point and comma are set once a cell has one.
	point, comma bool
	value        []byte
}

// proposals are in order of preference, but that a whole numeric becomes an integer. 0 and 1 are numbers.
var (
	proposals = []string{"numeric", "int4", "int8", "bool", "date", "timestamp", "timestamptz", "uuid"}
	typeNames = map[string]string{"int4": "integer", "int8": "bigint", "bool": "boolean"}
)

// NewGuesser takes the pg_type name of the type that the column is bound for, or "" to have one proposed.
func NewGuesser(builtin string) *Guesser {
	g := &Guesser{propose: builtin == ""}
	builtins := []string{builtin}
	if g.propose {
		builtins = proposals
	}
	for _, b := range builtins {
		for _, settings := range slices.Concat([]Settings{{}}, markings, dateFormats) {
			// New refuses the settings that are not for the type.
			if codec, err := New(catalog.Type{Builtin: b, Modifier: -1}, settings); err == nil && (settings.Format == "" || momentKinds[b].date) {
				g.readings = append(g.readings, &reading{builtin: b, settings: settings, codec: codec, traits: map[Trait]string{}})
			}
		}
	}
	return g
}

var dateFormats = func() (all []Settings) {
	for _, layout := range []string{"DD/MM/YYYY", "MM/DD/YYYY", "DD/MM/YY", "MM/DD/YY", "YY/MM/DD", "DD/Mon/YY", "YY/Mon/DD", "Mon/DD/YY"} {
		for _, gap := range []string{"/", "-", ".", " "} {
			settings := Settings{Format: strings.ReplaceAll(layout, "/", gap)}
			if !strings.Contains(layout, "YYYY") {
				settings.Years = "1970-2069" // No year may rule a format out.
			}
			all = append(all, settings)
		}
	}
	return all
}()

// Add takes one cell that is not NULL. It does not keep the bytes.
func (g *Guesser) Add(text []byte) {
	if text = bytes.TrimSpace(text); len(text) == 0 || len(g.readings) == 0 {
		return
	}
	g.cells++
	g.point, g.comma = g.point || bytes.IndexByte(text, '.') >= 0, g.comma || bytes.IndexByte(text, ',') >= 0
	g.readings = slices.DeleteFunc(g.readings, func(r *reading) bool {
		var err error
		g.value, _, err = r.codec.Append(g.value[:0], text, Text)
		if err != nil || !r.add(text, g.value) || g.propose && !suggests(r.builtin, text) {
			if g.unread == "" && r.settings == (Settings{}) && (!g.propose || needsSetting(err)) {
				g.unread = string(text)
			}
			return true
		}
		for _, b := range append(g.value, 0) {
			r.digest = (r.digest ^ uint64(b)) * 1099511628211 // FNV's step
		}
		return false
	})
	if len(g.readings) == 0 {
		g.fatal = string(text)
	}
}

// settingNeeded is the error for a value that a column's format or decimal mark would make readable.
type settingNeeded string

func (e settingNeeded) Error() string { return string(e) }

func needsSetting(err error) bool {
	_, ok := errors.AsType[settingNeeded](err)
	return ok
}

// suggests rules out what a type would take but nobody means as one: codes, telephone numbers, and any text as a uuid.
func suggests(builtin string, text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	switch builtin {
	case "uuid":
		_, err := uuid(nil, text, Binary)
		return err == nil
	case "numeric", "int4", "int8":
		digits, _ = cutCurrency(digits)
		digits = bytes.TrimPrefix(digits, []byte("("))
		return len(digits) > 0 && !zeroPadded(digits) && text[0] != '+' && !isLetter(digits[0])
	case "date":
		if bytes.IndexByte(text, ':') >= 0 {
			return false
		}
	case "timestamp":
		// A zone of Z loads as a timestamp, but says that the times are instants.
		var m moment
		c := cursor{text: text}
		if _ = m.readDate(&c); m.readRest(&c, true) == nil && m.hasOffset {
			return false
		}
	}
	return !zeroPadded(digits) || len(digits) > 2 && !isDigit(digits[2])
}

func zeroPadded(text []byte) bool { return len(text) > 1 && text[0] == '0' && isDigit(text[1]) }

// Result may be called at any time.
func (g *Guesser) Result() (guess Guess) {
	if g.propose {
		guess.Type = "text"
	}
	if g.cells == 0 || len(g.readings) == 0 {
		if !g.propose {
			guess.Example = g.fatal
		}
		return guess
	}
	best := g.readings[0]
	if g.propose {
		guess.Type = best.builtin
	}
	differs := func(r *reading) bool { return r.builtin == best.builtin && r.digest != best.digest }
	if best.settings != (Settings{}) && slices.ContainsFunc(g.readings, differs) {
		guess.Ambiguous, guess.Example = true, g.unread
		return guess
	}
	if either := best.either(); either != "" && !best.has(DecimalPoint) && Suspect(best.has, g.Delimiter) {
		guess.Ambiguous, guess.Example = true, either
		return guess
	}
	if best.doubtful != "" && !best.past {
		guess.Ambiguous, guess.Example = true, best.doubtful
		return guess
	} else if best.doubtful != "" {
		guess.Years = PastYears
	}
	// Dates that all tell their order still get the format, since those of the next delivery may not.
	if i := slices.IndexFunc(g.readings, func(r *reading) bool { return r.settings.Format != "" && r.builtin == best.builtin }); (best.has(DayFirst) || best.has(MonthFirst)) && i >= 0 {
		best = g.readings[i]
	}
	guess.Format, guess.Decimal, guess.Thousands = best.settings.Format, best.settings.Decimal, best.settings.Thousands
	// The next delivery may have nothing to settle the mark.
	if best.either() != "" && best.has(DecimalPoint) && !g.comma && Suspect(best.has, g.Delimiter) {
		guess.Decimal = "."
	}
	whole := best.settings.Decimal == "" && !g.point && !best.has(DecimalComma) || best.settings.Decimal != "" && !g.comma
	if i := slices.IndexFunc(g.readings, func(r *reading) bool { return r != best && r.settings == best.settings }); guess.Type == "numeric" && whole && i >= 0 && strings.HasPrefix(g.readings[i].builtin, "int") {
		guess.Type = g.readings[i].builtin
	}
	if name, ok := typeNames[guess.Type]; ok {
		guess.Type = name
	}
	return guess
}
