package acceptance_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// absent stands for a key that an object lacks, and for SQL NULL. JSON's null is nil.
type absent struct{}

type object = map[string]any

var modelKeys = []string{"a", "b", "c"}

func valueAt(value any, key string) any {
	o, _ := value.(object)
	if child, ok := o[key]; ok {
		return child
	}
	return absent{}
}

func objectOf(child func(key string) any) object {
	o := object{}
	for _, key := range modelKeys {
		if value := child(key); value != (absent{}) {
			o[key] = value
		}
	}
	return o
}

func randomJSON(r *rand.Rand, depth int) any {
	if depth > 0 && r.IntN(4) < depth+1 && r.IntN(10) > 0 {
		return objectOf(func(string) any { return randomJSON(r, depth-1) })
	}
	return []any{absent{}, absent{}, absent{}, nil, 1, 2, "1", []int{1}, []int{1, 2}, object{}}[r.IntN(10)]
}

func changedJSON(r *rand.Rand, value any, depth int) any {
	if _, is := value.(object); is && depth > 0 && r.IntN(8) > 0 {
		return objectOf(func(key string) any { return changedJSON(r, valueAt(value, key), depth-1) })
	}
	if r.IntN(3) > 0 {
		return value
	}
	return randomJSON(r, depth)
}

func byKey(base, upstream, local any) bool {
	l, isObject := local.(object)
	_, wasObject := base.(object)
	_, staysObject := upstream.(object)
	return isObject && (staysObject || upstream == absent{} && len(l) > 0 && (wasObject || base == absent{}))
}

func mergedJSON(base, upstream, local any) any {
	switch {
	case reflect.DeepEqual(local, base):
		return upstream
	case !byKey(base, upstream, local):
		return local
	}
	o := objectOf(func(key string) any {
		return mergedJSON(valueAt(base, key), valueAt(upstream, key), valueAt(local, key))
	})
	if len(o) == 0 && upstream == (absent{}) {
		return absent{}
	}
	return o
}

func differingKeys(path string, upstream, local any) (paths []string) {
	if !byKey(upstream, upstream, local) && !reflect.DeepEqual(upstream, local) {
		return []string{path}
	}
	for _, key := range modelKeys {
		if byKey(upstream, upstream, local) {
			paths = append(paths, differingKeys(path+"."+key, valueAt(upstream, key), valueAt(local, key))...)
		}
	}
	return paths
}

var modelTags = []string{"a", "b", "c", "d", "NULL"}

func changedTags(r *rand.Rand, tags []string) []string {
	if r.IntN(3) == 0 {
		return tags
	}
	tags = slices.DeleteFunc(slices.Clone(tags), func(string) bool { return r.IntN(3) == 0 })
	for range r.IntN(3) {
		tags = slices.Insert(tags, r.IntN(len(tags)+1), modelTags[r.IntN(len(modelTags))])
	}
	return tags
}

func mergedTags(base, upstream, local []string) []string {
	if slices.Equal(local, base) {
		return upstream
	}
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(local), func(tag string) bool { return slices.Contains(base, tag) && !slices.Contains(upstream, tag) }),
		slices.DeleteFunc(slices.Clone(upstream), func(tag string) bool { return slices.Contains(base, tag) || slices.Contains(local, tag) }))
}

type modelItem struct {
	settings any
	tags     []string
}

func (i modelItem) changed(r *rand.Rand) modelItem {
	return modelItem{changedJSON(r, i.settings, 3), changedTags(r, i.tags)}
}

// spellItems gives rows in the form that itemLines takes.
func spellItems(s *site, all map[int]modelItem) (rows []string) {
	for id, item := range all {
		var settings []byte
		if item.settings != (absent{}) {
			var err error
			settings, err = json.Marshal(item.settings)
			s.must(err)
		}
		rows = append(rows, fmt.Sprintf("%d|%s|{%s}", id, settings, strings.Join(item.tags, ",")))
	}
	return rows
}

func TestPartsAreMergedAsTheModelSays(t *testing.T) {
	const rows, rounds = 300, 4
	eachRouteOfItems(t, taggedItemTable, "max_overrides: 100%, max_blank: 100%", func(s *site) {
		r := rand.New(rand.NewPCG(17, uint64(len(s.t.Name()))))
		upstream := map[int]modelItem{}
		for id := range rows {
			upstream[id] = modelItem{randomJSON(r, 3), changedTags(r, modelTags)}
		}
		local := maps.Clone(upstream)
		s.sync("shop", itemLines(spellItems(s, upstream)...)...)
		for range rounds {
			for id := range rows {
				local[id] = local[id].changed(r)
			}
			s.Exec(`UPDATE item SET settings = nullif(split_part(edit, '|', 2), '')::jsonb, tags = split_part(edit, '|', 3)::text[]
				FROM unnest($1::text[]) edit WHERE id = split_part(edit, '|', 1)::int`, spellItems(s, local))
			var want, got []string
			for id := range rows {
				base, next := upstream[id], upstream[id].changed(r)
				merged := modelItem{mergedJSON(base.settings, next.settings, local[id].settings), mergedTags(base.tags, next.tags, local[id].tags)}
				upstream[id], local[id] = next, merged
				want = append(want, differingKeys(fmt.Sprint(id, " settings"), next.settings, merged.settings)...)
				for _, tag := range modelTags {
					if slices.Contains(next.tags, tag) != slices.Contains(merged.tags, tag) {
						want = append(want, fmt.Sprintf("%d tags[%s]", id, tag))
					}
				}
			}
			s.sync("shop", itemLines(spellItems(s, upstream)...)...)
			s.expect(`SELECT id, coalesce(replace(settings::text, ' ', ''), ''), tags::text FROM item`, spellItems(s, local)...)
			for _, d := range s.overrides(couplet.Selection{}) {
				got = append(got, d.Handle[0]+" "+d.Column)
			}
			s.equalInAnyOrder("overrides", got, want)
		}
		s.idle("shop")

		// A release of some of the overrides leaves exactly the others.
		var picks couplet.ReleaseOptions
		var others []couplet.Difference
		for _, d := range s.overrides(couplet.Selection{}) {
			if r.IntN(2) == 0 {
				picks.Picks = append(picks.Picks, d.Pick())
			} else {
				others = append(others, d)
			}
		}
		s.equal("released", s.release("shop.items", picks).Release.Done, int64(len(picks.Picks)))
		s.equal("overrides", s.overrides(couplet.Selection{}), others)
		s.run("shop")
	})
}
