package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"
)

// feed is a generated delivery. Feeds of one name have the same bytes.
type feed interface {
	name() string
	write(w io.Writer)
}

// save writes a feed to a file, unless the file is there already.
func save(f feed, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	f.write(w)
	// Synced now, so that the kernel does not write it out during a timed run.
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}

// staff is a list of people in random order of key: 12 columns, about 123 bytes a row.
type staff struct {
	rows int
	// percent of the rows differ from the first delivery's: a tenth are other people, the rest have a new salary.
	percent int
	// shuffled puts the rows in another order than the first delivery's.
	shuffled bool
}

var (
	firstNames = []string{"Ada", "Ben", "Cleo", "Dev", "Éva", "Femi", "Greta", "Hugo", "Ines", "Jia", "Karim", "Lars", "Mei", "Nadia", "Omar", "Pia"}
	lastNames  = []string{"Adler", "Bose", "Cruz", "D'Arcy", "Endo", "Ferro", "Gómez", "Holm", "Iyer", "Jäger", "Kim", "Levy", "Moss", "Nowak", "Osei", "Patel"}
	titles     = []string{"Designer", "Auditor", `"Director, Sales"`, "Nurse"}
)

func (s staff) name() string {
	return fmt.Sprintf("staff-%d-%d-%t.csv", s.rows, s.percent, s.shuffled)
}

func (s staff) write(w io.Writer) {
	order := rand.New(rand.NewPCG(1, 1))
	if s.shuffled {
		order = rand.New(rand.NewPCG(1, 2))
	}
	changes := rand.New(rand.NewPCG(2, uint64(s.percent)))
	fmt.Fprintln(w, "emp_no,first_name,last_name,email,dept,title,salary,hired,active,grade,updated,address")
	for _, n := range order.Perm(s.rows) {
		switch draw := changes.IntN(1000); {
		case draw < s.percent:
			writePerson(w, s.rows+n, 0)
		case draw < s.percent*10:
			writePerson(w, n, 1)
		default:
			writePerson(w, n, 0)
		}
	}
}

// writePerson derives a person from n alone, so that no feed has to be held in memory.
func writePerson(w io.Writer, n, rise int) {
	r := rand.New(rand.NewPCG(uint64(n), 3))
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	last, address := pick(lastNames), ""
	if r.IntN(5) > 0 {
		address = fmt.Sprintf("%d %s Avenue", r.IntN(999), last)
	}
	hired := time.Date(2000, 1, 1+r.IntN(9000), 0, 0, 0, 0, time.UTC)
	updated := time.Date(2026, 1, 1, r.IntN(365*24), 0, 0, 0, time.UTC)
	fmt.Fprintf(w, "E%08d,%s,%s,user%d@example.org,D%03d,%s,%d.%02d,%s,%t,%d,%s+00,%s\n",
		n, pick(firstNames), last, n, r.IntN(500), pick(titles), 20_000+r.IntN(130_000)+rise, r.IntN(100),
		hired.Format(time.DateOnly), r.IntN(2) == 0, r.IntN(10), updated.Format(time.DateTime), address)
}
