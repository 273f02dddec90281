package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// spoiltDay has a staff list that names one person twice.
const spoiltDay = 11

var (
	firstNames  = strings.Fields("Amara Robert Chen Ines Tariq Sofia Mateo Priya Lars Yuki Olga Kwame Elena Omar Hana Diego Maya")
	lastNames   = strings.Fields("Okafor Lindqvist Yu Duarte Haddad Rossi Novak Patel Berg Tanaka Moreau Mensah Silva")
	titles      = []string{"Analyst", "Senior analyst", "Engineer", "Senior engineer", "Adviser", "Team lead", "Coordinator"}
	departments = []string{"FIN,Finance", "ENG,Engineering", "SAL,Sales", "SUP,Support", "OPS,Operations"}
	materials   = strings.Fields("Oak Steel Walnut Brass Birch Glass Linen")
	goods       = []string{"desk", "shelf", "lamp", "stool", "cabinet", "hook", "tray", "side table", "screen"}
)

// firm is the made-up upstream of the showcase.
type firm struct {
	*rand.Rand
	staff []employee
	hired int
	// prices are in cents, by product.
	prices []int
}

type employee struct {
	number            int
	title, department string
}

func newFirm() *firm {
	f := &firm{Rand: rand.New(rand.NewPCG(1, 2))}
	f.hire(180)
	f.launch(400)
	return f
}

func (f *firm) one(of []string) string { return of[f.IntN(len(of))] }

func (f *firm) hire(n int) {
	for range n {
		f.hired++
		f.staff = append(f.staff, employee{1000 + f.hired, f.one(titles), f.one(departments)})
	}
}

func (f *firm) launch(n int) {
	for range n {
		f.prices = append(f.prices, 900+100*f.IntN(300))
	}
}

// pass makes a day's changes. Nothing happens at weekends.
func (f *firm) pass(day int) {
	if day == 0 || day%7 == 5 || day%7 == 4 {
		return
	}
	f.hire(f.IntN(4))
	for range 2 + f.IntN(12) {
		f.staff[f.IntN(len(f.staff))].title = f.one(titles)
	}
	leaver := 1070 + f.IntN(200)
	if day == 15 {
		leaver = 1015 // who has a laptop
	}
	f.staff = slices.DeleteFunc(f.staff, func(e employee) bool { return e.number == leaver })
	f.launch(f.IntN(9))
	for range 5 + f.IntN(70) {
		f.prices[f.IntN(len(f.prices))] += 50
	}
}

func (f *firm) staffList(day int) string {
	lines := []string{"emp_no,name,title,email,dept,dept_name"}
	for _, e := range f.staff {
		first, last := firstNames[(e.number-1001)%len(firstNames)], lastNames[(e.number-1002+len(lastNames))%len(lastNames)]
		lines = append(lines, fmt.Sprintf("E%d,%s %s,%s,%s@example.com,%s", e.number, first, last, e.title, strings.ToLower(first+"."+last), e.department))
	}
	if day == spoiltDay {
		lines = append(lines, lines[30])
	}
	return strings.Join(lines, "\n") + "\n"
}

// catalogue has a bad price on the day before the last, and on the last is cut short.
func (f *firm) catalogue(day int) string {
	lines := []string{"sku,name,price"}
	for i, cents := range f.prices {
		price := fmt.Sprintf("%d.%02d", cents/100, cents%100)
		if day == days-2 && i%150 == 42 {
			price = "on request"
		}
		lines = append(lines, fmt.Sprintf("P-%d,%s %s no. %d,%s", 1001+i, materials[i%len(materials)], goods[i%len(goods)], 1+i/63, price))
	}
	if day == days-1 {
		lines = lines[:300]
	}
	return strings.Join(lines, "\n") + "\n"
}

func (f *firm) stockCounts() string {
	lines := []string{"sku,quantity"}
	for _, i := range f.Perm(120)[:10+f.IntN(60)] {
		lines = append(lines, fmt.Sprintf("P-%d,%d", 1001+i, f.IntN(200)))
	}
	return strings.Join(lines, "\n") + "\n"
}
