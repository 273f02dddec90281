package main

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

// feed is a generated delivery. Feeds of one name have the same bytes.
type feed interface {
	name() string
	// write may leave the errors of w to its Flush.
	write(w *bufio.Writer) error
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
	// Synced now, so that the kernel does not write it out during a timed run.
	return errors.Join(f.write(w), w.Flush(), file.Sync(), file.Close())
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
	titles     = []string{"Designer", "Auditor", "Director, Sales", "Nurse"}
)

func (s staff) stem() string { return fmt.Sprintf("staff-%d-%d-%t", s.rows, s.percent, s.shuffled) }

func (s staff) name() string { return s.stem() + ".csv" }

const staffHeader = "emp_no,first_name,last_name,email,dept,title,salary,hired,active,grade,updated,address"

func (s staff) write(w *bufio.Writer) error {
	fmt.Fprintln(w, staffHeader)
	for p := range s.people() {
		p.writeCSV(w)
	}
	return nil
}

func (s staff) people() iter.Seq[person] {
	return func(yield func(person) bool) {
		for n, rise := range s.records() {
			if !yield(newPerson(n, rise)) {
				return
			}
		}
	}
}

// records gives each row's number, and its rise since the first delivery.
func (s staff) records() iter.Seq2[int, int] {
	return func(yield func(n, rise int) bool) {
		order := rand.New(rand.NewPCG(1, 1))
		if s.shuffled {
			order = rand.New(rand.NewPCG(1, 2))
		}
		changes := rand.New(rand.NewPCG(2, uint64(s.percent)))
		for _, n := range order.Perm(s.rows) {
			rise := 0
			if draw := changes.IntN(1000); draw < s.percent {
				n += s.rows
			} else if draw < s.percent*10 {
				rise = 1
			}
			if !yield(n, rise) {
				return
			}
		}
	}
}

const zonedTime = time.DateTime + "-07"

// person is one row of staff. An empty address is NULL.
type person struct {
	empNo, firstName, lastName, email, dept, title, address string
	cents, grade                                            int
	hired, updated                                          time.Time
	active                                                  bool
}

// newPerson derives a person from n alone, so that no feed has to be held in memory.
func newPerson(n, rise int) person {
	r := rand.New(rand.NewPCG(uint64(n), 3))
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	p := person{empNo: fmt.Sprintf("E%08d", n), email: fmt.Sprintf("user%d@example.org", n), lastName: pick(lastNames)}
	if r.IntN(5) > 0 {
		p.address = fmt.Sprintf("%d %s Avenue", r.IntN(999), p.lastName)
	}
	p.hired = time.Date(2000, 1, 1+r.IntN(9000), 0, 0, 0, 0, time.UTC)
	p.updated = time.Date(2016, 1, 1, r.IntN(365*24), 0, 0, 0, time.UTC)
	p.firstName, p.dept, p.title = pick(firstNames), fmt.Sprintf("D%03d", r.IntN(500)), pick(titles)
	p.cents = (20_000+r.IntN(130_000)+rise)*100 + r.IntN(100)
	p.active, p.grade = r.IntN(2) == 0, r.IntN(10)
	return p
}

func (p person) salary() string { return fmt.Sprintf("%d.%02d", p.cents/100, p.cents%100) }

func (p person) writeCSV(w *bufio.Writer) {
	if strings.Contains(p.title, ",") {
		p.title = `"` + p.title + `"`
	}
	fmt.Fprintf(w, "%s,%s,%s,%s,%s,%s,%s,%s,%t,%d,%s,%s\n", p.empNo, p.firstName, p.lastName, p.email, p.dept, p.title,
		p.salary(), p.hired.Format(time.DateOnly), p.active, p.grade, p.updated.Format(zonedTime), p.address)
}
