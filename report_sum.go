package couplet

import (
	"slices"
	"strings"
)

// add counts in the report of later files.
func (r *Report) add(next *Report) {
	r.ID, r.RunBy, r.Files = next.ID, next.RunBy, r.Files+next.Files
	if r.Refresh == nil {
		r.Refresh = &RefreshReport{}
	}
	r.Refresh.extend(next.Refresh.Source)
	r.Refresh.Rows += next.Refresh.Rows
	r.Refresh.Added += next.Refresh.Added
	r.Refresh.Removed += next.Refresh.Removed
	r.Refresh.Rejected += next.Refresh.Rejected
	r.addCouples(next.Couples)
	for _, notice := range next.Notices {
		if len(r.Notices) < maxNotices && !slices.Contains(r.Notices, notice) {
			r.Notices = append(r.Notices, notice)
		}
	}
}

// addCouples counts in a later merge.
func (r *Report) addCouples(couples []CoupleReport) {
	for _, c := range couples {
		i := slices.IndexFunc(r.Couples, func(known CoupleReport) bool { return known.Name == c.Name })
		if i < 0 {
			r.Couples = append(r.Couples, c)
			continue
		}
		sum := &r.Couples[i]
		sum.addChanges(c)
		sum.Held, sum.Waiting, sum.Reasons = c.Held, c.Waiting, c.Reasons
	}
}

func (sum *CoupleReport) addChanges(c CoupleReport) {
	sum.Inserted += c.Inserted
	sum.Updated += c.Updated
	sum.Deleted += c.Deleted
	sum.Adopted += c.Adopted
	sum.Overridden += c.Overridden
	sum.Excluded += c.Excluded
}

// Total adds up the counts of the couples.
func (r Report) Total() (sum CoupleReport) {
	for _, c := range r.Couples {
		sum.addChanges(c)
		sum.Held, sum.Waiting = sum.Held+c.Held, sum.Waiting+c.Waiting
	}
	return sum
}

// addFile names a file whose rows have been counted in.
func (r *Report) addFile(name string) {
	r.Files++
	r.Refresh.extend(name)
}

// extend makes the source a range that ends where another does.
func (r *RefreshReport) extend(source string) {
	const through = " ... "
	if r.Source == "" || source == "" {
		r.Source += source
		return
	}
	first, _, _ := strings.Cut(r.Source, through)
	last := strings.Split(source, through)
	r.Source = first + through + last[len(last)-1]
}

// maxNotices keeps a notice that every file earns from filling the report.
const maxNotices = 20
