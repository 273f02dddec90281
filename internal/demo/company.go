package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// duplicateDay is the day on which the staff list names one person twice.
const duplicateDay = 11

var (
	firstNames  = strings.Fields("Amara Robert Chen Ines Tariq Sofia Mateo Priya Lars Yuki Olga Kwame Elena Omar Hana Diego Maya")
	lastNames   = strings.Fields("Okafor Lindqvist Yu Duarte Haddad Rossi Novak Patel Berg Tanaka Moreau Mensah Silva")
	titles      = []string{"Analyst", "Senior analyst", "Engineer", "Senior engineer", "Adviser", "Team lead", "Coordinator"}
	departments = []string{"FIN,Finance", "ENG,Engineering", "SAL,Sales", "SUP,Support", "OPS,Operations"}
	materials   = strings.Fields("Oak Steel Walnut Brass Birch Glass Linen")
	goods       = []string{"desk", "shelf", "lamp", "stool", "cabinet", "hook", "tray", "side table", "screen"}
)

// company is the made-up upstream of the showcase.
type company struct {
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

func newCompany() *company {
	c := &company{Rand: rand.New(rand.NewPCG(1, 2))}
	c.hire(180)
	c.addProducts(400)
	return c
}

func (c *company) pick(of []string) string { return of[c.IntN(len(of))] }

func (c *company) hire(n int) {
	for range n {
		c.hired++
		c.staff = append(c.staff, employee{1000 + c.hired, c.pick(titles), c.pick(departments)})
	}
}

func (c *company) addProducts(n int) {
	for range n {
		c.prices = append(c.prices, 900+100*c.IntN(300))
	}
}

// advance makes a day's changes. Nothing happens at weekends.
func (c *company) advance(day int) {
	if day == 0 || day%7 == 5 || day%7 == 4 {
		return
	}
	c.hire(c.IntN(4))
	for range 2 + c.IntN(12) {
		c.staff[c.IntN(len(c.staff))].title = c.pick(titles)
	}
	leaver := 1070 + c.IntN(200)
	if day == 15 {
		leaver = 1015 // who has a laptop
	}
	c.staff = slices.DeleteFunc(c.staff, func(e employee) bool { return e.number == leaver })
	c.addProducts(c.IntN(9))
	for range 5 + c.IntN(70) {
		c.prices[c.IntN(len(c.prices))] += 50
	}
}

func (c *company) staffList(day int) string {
	lines := []string{"emp_no,name,title,email,dept,dept_name"}
	for _, e := range c.staff {
		first, last := firstNames[(e.number-1001)%len(firstNames)], lastNames[(e.number-1002+len(lastNames))%len(lastNames)]
		lines = append(lines, fmt.Sprintf("E%d,%s %s,%s,%s@example.com,%s", e.number, first, last, e.title, strings.ToLower(first+"."+last), e.department))
	}
	if day == duplicateDay {
		lines = append(lines, lines[30])
	}
	return strings.Join(lines, "\n") + "\n"
}

// catalogue has a bad price on the day before the last, and is truncated on the last.
func (c *company) catalogue(day int) string {
	lines := []string{"sku,name,price"}
	for i, cents := range c.prices {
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

func (c *company) stockCounts() string {
	lines := []string{"sku,quantity"}
	for _, i := range c.Perm(120)[:10+c.IntN(60)] {
		lines = append(lines, fmt.Sprintf("P-%d,%d", 1001+i, c.IntN(200)))
	}
	return strings.Join(lines, "\n") + "\n"
}
