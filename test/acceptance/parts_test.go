package acceptance_test

import (
	"context"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

const (
	taggedItemTable = `CREATE TABLE item (id int PRIMARY KEY, settings jsonb, tags text[]);`
	itemsCouple     = "name: items, target: item, handle: [id]"
	mergedCells     = "columns: {settings: {merge: keys}, tags: {merge: set}}"
	allItems        = `SELECT id, replace(replace(settings::text, '"', ''), ' ', ''), tags::text FROM item`
)

func shopOfItems(more string) string {
	return fed("shop", "", joined(itemsCouple+", "+mergedCells, more))
}

// itemLines turns rows of the form ID|SETTINGS|TAGS into the lines of a file.
func itemLines(rows ...string) []string {
	lines := []string{"id,settings,tags"}
	for _, row := range rows {
		cells := strings.Split(row, "|")
		for i, cell := range cells {
			if cell != "" {
				cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return lines
}

// eachRouteOfItems runs a test on a couple that derives its base, and on one that stores it.
func eachRouteOfItems(t *testing.T, schema, more string, test func(*site)) {
	t.Helper()
	t.Parallel()
	t.Run("stream table", func(t *testing.T) { test(setup(t, schema, shopOfItems(more))) })
	t.Run("query", func(t *testing.T) {
		test(setup(t, schema, shopOfItems(joined(`from: {query: "SELECT id, settings, tags FROM couplet_data.shop"}`, more))))
	})
}

func (s *site) releaseItem(id, column string) *couplet.Report {
	s.t.Helper()
	return s.release("shop.items", couplet.ReleaseOptions{Handle: []string{id}, Column: column})
}

func TestPartsOfCellsAreNamedByPaths(t *testing.T) {
	s := setup(t, taggedItemTable, shopOfItems(""))
	s.sync("shop", itemLines(`1|{"a": {"b": 1, "c": null}, "x.y": [1], "": 1}|{a,b,NULL}`)...)
	s.Exec(`UPDATE item SET settings = '{"a": {"b": 2}, "x.y": [1, 2], "größe": {"\"": "s"}}', tags = '{b,b,"NULL","c d"}'`)
	s.differs(`override 1 settings."": NULL, not 1`, `override 1 settings."x.y": [1, 2], not [1]`, "override 1 settings.a.b: 2, not 1",
		"override 1 settings.a.c: NULL, not null", `override 1 settings.größe."\"": "s", not NULL`,
		`override 1 tags["NULL"]: NULL, not NULL`, `override 1 tags["c d"]: c d, not NULL`, "override 1 tags[NULL]: NULL, not NULL", "override 1 tags[a]: NULL, not a")
	s.expect(`SELECT * FROM couplet.differing_parts('set', 'tags', '{a,b}', '{c,b}')`, "tags[a]|a|NULL", "tags[c]|NULL|c")
	for _, d := range s.overrides(couplet.Selection{}) {
		s.released(s.releaseItem("1", d.Column), "override 1 "+d.Column+": done")
	}
	s.differs()
	s.expect(`SELECT settings::text, tags::text FROM item`, `{"": 1, "a": {"b": 1, "c": null}, "x.y": [1]}|{b,b,NULL,a}`)
}

func TestALocalPartDoesNotFreezeItsCell(t *testing.T) {
	eachRouteOfItems(t, taggedItemTable, "", func(s *site) {
		s.sync("shop", itemLines(`1|{"theme": {"colour": 1, "font": 1}, "old": 1}|{red,sale,old}`)...)
		s.Exec(`UPDATE item SET settings = jsonb_set(settings, '{theme,colour}', '7') || '{"mine": 1}', tags = '{mine,old,red}'`)
		s.deliver("shop", itemLines(`1|{"theme": {"colour": 2, "font": 2}, "new": 1}|{new,red,sale}`)...)
		_, planned := s.plan("shop")
		s.equal("planned changes", len(planned), 2)
		second := s.run("shop")
		s.counts(second, "updated 1, overridden 1")
		s.expect(allItems, "1|{new:1,mine:1,theme:{font:2,colour:7}}|{mine,red,new}")
		s.differs("override 1 settings.mine: 1, not NULL", "override 1 settings.theme.colour: 7, not 2", "override 1 tags[mine]: mine, not NULL", "override 1 tags[sale]: NULL, not sale")
		s.expect(`SELECT action, "column", before, after FROM couplet.changes('shop') WHERE action <> 'insert'`,
			"override|settings.theme.colour|7|2", "update|tags|{mine,old,red}|{mine,red,new}",
			`update|settings|{"old": 1, "mine": 1, "theme": {"font": 1, "colour": 7}}|{"new": 1, "mine": 1, "theme": {"font": 2, "colour": 7}}`)
		s.idle("shop")

		s.undo(second)
		s.expect(allItems, "1|{old:1,mine:1,theme:{font:1,colour:7}}|{mine,old,red}")
		s.differs("override 1 settings.mine: 1, not NULL", "override 1 settings.theme.colour: 7, not 1", "override 1 tags[mine]: mine, not NULL", "override 1 tags[sale]: NULL, not sale")
	})
}

func TestNullsAndShapesOfParts(t *testing.T) {
	s := setup(t, taggedItemTable, shopOfItems(""))
	s.sync("shop", itemLines(`1|{"a": 1}|{a}`, `2|{"a": 1}|{a}`, `3||`, `4|{"a": {"b": 1}}|{a,b}`, `5|{"a": 1, "b": 1}|{a,b}`, `6|{"a": {"b": 1}}|{{a},{b}}`)...)
	s.Exec(`UPDATE item SET settings = edit.settings::jsonb, tags = edit.tags::text[] FROM (VALUES
		(1, NULL, NULL), (2, '{"a": 1, "x": 1}', '{a,x}'), (3, '{"x": 1}', '{x}'), (4, '{}', '{b,a,a}'), (5, '{"a": {"x": 1}, "b": 1}', '{a,b}'),
		(6, '{"a": {"b": 1, "x": 1}}', '{{a},{x}}')) edit (id, settings, tags) WHERE edit.id = item.id`)
	s.sync("shop", itemLines(`1|{"a": 1, "b": 1}|{a,b}`, `2||`, `3|{"a": null}|{a,a}`, `4|{"a": {"b": 1, "c": 1}}|{c,a,b}`, `5|{"a": 2, "b": {"c": 1}}|{b,a}`, `6|{"a": 1}|{{a},{c}}`)...)
	s.expect(allItems, "1|NULL|{b}", "2|{x:1}|{x}", "3|{a:null,x:1}|{x,a,a}", "4|{}|{b,a,a,c}", "5|{a:{x:1},b:{c:1}}|{b,a}", "6|{a:{b:1,x:1}}|{{a},{x}}")
	s.differs(`override 1 settings: NULL, not {"a": 1, "b": 1}`, "override 1 tags[a]: NULL, not a", "override 2 settings.x: 1, not NULL", "override 2 tags[x]: x, not NULL",
		"override 3 settings.x: 1, not NULL", "override 3 tags[x]: x, not NULL", `override 4 settings.a: NULL, not {"b": 1, "c": 1}`, `override 5 settings.a: {"x": 1}, not 2`,
		`override 6 settings.a: {"b": 1, "x": 1}, not 1`, "override 6 tags: {{a},{x}}, not {{a},{c}}")
	s.idle("shop")
	s.release("shop.items", couplet.ReleaseOptions{All: true})
	s.differs()
	s.expect(allItems, "1|{a:1,b:1}|{b,a}", "2|NULL|NULL", "3|{a:null}|{a,a}", "4|{a:{b:1,c:1}}|{b,a,a,c}", "5|{a:2,b:{c:1}}|{b,a}", "6|{a:1}|{{a},{c}}")
}

func TestReleaseOfParts(t *testing.T) {
	eachRouteOfItems(t, taggedItemTable, "", func(s *site) {
		s.sync("shop", itemLines(`1|{"t": {"a": 1, "b": 1}, "tt": 1, "u": 1, "v": 1}|{a}`)...)
		s.Exec(`UPDATE item SET settings = '{"t": {"a": 2, "b": 2}, "tt": 2, "u": 2, "v": 2}', tags = '{x,y}'`)
		var listed []string
		s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
			review, err := c.Review(ctx, couplet.Filter{Column: "tags"}, 0, 10)
			for _, d := range review.Differences {
				listed = append(listed, d.Column)
			}
			return err
		}))
		s.equal("overrides of tags", listed, []string{"tags[a]", "tags[x]", "tags[y]"})

		s.released(s.releaseItem("1", "settings.t"), "override 1 settings.t.a: done", "override 1 settings.t.b: done")
		s.released(s.releaseItem("1", "settings.t"), "override 1 settings.t: left: the cell has no override now")
		s.released(s.release("shop.items", couplet.ReleaseOptions{All: true, Column: "tags[x]"}), "override 1 tags[x]: done")
		s.expect(allItems, "1|{t:{a:1,b:1},u:2,v:2,tt:2}|{y}")

		var picks couplet.ReleaseOptions
		for _, d := range s.overrides(couplet.Selection{}) {
			if d.Column == "settings.u" || d.Column == "settings.v" {
				picks.Picks = append(picks.Picks, d.Pick())
			}
		}
		s.Exec(`UPDATE item SET settings = settings || '{"v": 3}'`)
		s.released(s.release("shop.items", picks), "override 1 settings.u: done", "override 1 settings.v: left: it has changed since it was listed")
		s.released(s.releaseItem("1", "settings"), "override 1 settings.tt: done", "override 1 settings.v: done")
		s.differs("override 1 tags[a]: NULL, not a", "override 1 tags[y]: y, not NULL")

		for path, fact := range map[string]string{`settings."t`: "is not the path", "tags.a": "is not the path", "setings.t": "syncs no column", "id.x": "syncs no column"} {
			_ = s.rejects(func(ctx context.Context, c *couplet.Client) error {
				_, err := c.Release(ctx, couplet.ReleaseOptions{Stream: "shop", Couple: "items", All: true, Column: path})
				return err
			}, fact)
		}
		s.run("shop")
	})
}

func TestLocalEditsOfParts(t *testing.T) {
	for mode, want := range map[string][]string{
		"until_changed": {"1|{a:2,b:7,x:1}|{b,x,c}", "2|{a:7,b:7,x:1}|{b,x}"},
		"overwrite":     {"1|{a:2,b:1}|{b,a,c}", "2|{a:1,b:1}|{b,a}"},
	} {
		t.Run(mode, func(t *testing.T) {
			eachRouteOfItems(t, taggedItemTable, "local_edits: "+mode, func(s *site) {
				s.sync("shop", itemLines(`1|{"a": 1, "b": 1}|{a,b}`, `2|{"a": 1, "b": 1}|{a,b}`)...)
				s.Exec(`UPDATE item SET settings = '{"a": 7, "b": 7, "x": 1}', tags = '{b,x}'`)
				s.sync("shop", itemLines(`1|{"a": 2, "b": 1}|{a,b,c}`, `2|{"a": 1, "b": 1}|{a,b}`)...)
				s.expect(allItems, want...)
			})
		})
	}
}

func TestAdoptionOfParts(t *testing.T) {
	for more, want := range map[string]string{"": "1|{a:7,b:1,x:1}|{x,a,b}", "adopt: local": "1|{a:7,b:1,x:1}|{x,a,b}", "adopt: upstream": "1|{a:1,b:1}|{a,b}"} {
		t.Run(more, func(t *testing.T) {
			s := setup(t, taggedItemTable+`INSERT INTO item VALUES (1, '{"a": 7, "x": 1}', '{x,a}'), (2, NULL, NULL)`, shopOfItems(more))
			s.sync("shop", itemLines(`1|{"a": 1, "b": 1}|{a,b}`, `2|{"a": 1}|{a}`)...)
			s.expect(allItems, want, "2|{a:1}|{a}")
		})
	}
}

func TestALocalPartHoldsItsRow(t *testing.T) {
	eachRouteOfItems(t, taggedItemTable, "", func(s *site) {
		s.sync("shop", itemLines(`1|{}|{a,b}`, `2|{}|{a,b}`, `3|{}|{a,b}`)...)
		s.Exec(`UPDATE item SET settings = '{"x": 1}' WHERE id = 2; UPDATE item SET tags = '{b,a}'`)
		s.counts(s.sync("shop", itemLines(`1|{}|{a,b}`)...), "deleted 1, held 1")
		s.differs("held 2", "override 2 settings.x: 1, not NULL")
		s.releaseItem("2", "settings.x")
		s.run("shop")
		s.expect(allItems, "1|{}|{b,a}")
	})
}

func TestPartsOfEnumsAndDomains(t *testing.T) {
	for name, types := range map[string]string{
		"enum":            `CREATE TYPE label AS ENUM ('1', '2', '3', '4'); ALTER TABLE item ALTER tags TYPE label[] USING NULL`,
		"array of domain": `CREATE DOMAIN label AS int CHECK (VALUE > 0); ALTER TABLE item ALTER tags TYPE label[] USING NULL`,
		"domains":         `CREATE DOMAIN labels AS int[] NOT NULL; CREATE DOMAIN doc AS jsonb; ALTER TABLE item ALTER tags TYPE labels USING '{}', ALTER settings TYPE doc`,
		"sized":           `ALTER TABLE item ALTER tags TYPE varchar(3)[] COLLATE "C"`,
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, taggedItemTable+types, shopOfItems(""))
			s.sync("shop", itemLines(`1|{"a": 1}|{1,2}`)...)
			s.Exec(`UPDATE item SET settings = '{"a": 1, "x": 1}', tags = '{4,1,2}'`)
			s.sync("shop", itemLines(`1|{"a": 2}|{2,3}`)...)
			s.expect(allItems, "1|{a:2,x:1}|{4,2,3}")
			s.differs("override 1 settings.x: 1, not NULL", "override 1 tags[4]: 4, not NULL")
			s.releaseItem("1", "tags[4]")
			s.expect(allItems, "1|{a:2,x:1}|{2,3}")
			s.run("shop")
		})
	}
}

func TestWhatATriggerMakesOfPartsIsNoOverride(t *testing.T) {
	eachRouteOfItems(t, taggedItemTable+`
		CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			NEW.tags := ARRAY(SELECT DISTINCT lower(tag) FROM unnest(NEW.tags) tag ORDER BY 1);
			NEW.settings := NEW.settings || jsonb_build_object('twice', 2 * (NEW.settings -> 'a')::int);
			RETURN NEW;
		END $$;
		CREATE TRIGGER tidy BEFORE INSERT OR UPDATE ON item FOR EACH ROW EXECUTE FUNCTION tidy()`, "", func(s *site) {
		s.sync("shop", itemLines(`1|{"a": 1, "b": 1}|{Red,Old}`)...)
		s.Exec(`UPDATE item SET settings = settings || '{"b": 7}', tags = tags || '{x}'`)
		s.differs("override 1 settings.b: 7, not 1", "override 1 tags[x]: x, not NULL")
		s.sync("shop", itemLines(`1|{"a": 2, "b": 1}|{Red,New}`)...)
		s.expect(allItems, "1|{a:2,b:7,twice:4}|{new,red,x}")
		s.differs("override 1 settings.b: 7, not 1", "override 1 tags[x]: x, not NULL")
		s.idle("shop")
		s.sync("shop", itemLines(`1|{"a": 2, "b": 2}|{Red,New}`)...)
		s.differs("override 1 settings.b: 7, not 2", "override 1 tags[x]: x, not NULL")
		s.releaseItem("1", "tags[x]")
		s.differs("override 1 settings.b: 7, not 2")

		// Nothing says that red stands for Red, so the cell is kept whole.
		s.Exec(`UPDATE item SET tags = '{new}'`)
		s.sync("shop", itemLines(`1|{"a": 3, "b": 2}|{Red,New,Big}`)...)
		s.differs("override 1 settings.b: 7, not 2", "override 1 tags: {new}, not {Red,New,Big}")
		s.releaseItem("1", "")
		s.differs()
		s.expect(allItems, "1|{a:3,b:2,twice:6}|{big,new,red}")
		s.run("shop")
	})
}

func TestIndirectWritesToPartsAreNoOverrides(t *testing.T) {
	eachRouteOfItems(t, taggedItemTable+`
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE item SET settings = settings || jsonb_build_object('latest', NEW.id);
			RETURN NULL;
		END $$;
		CREATE TRIGGER stamp AFTER INSERT ON item FOR EACH ROW EXECUTE FUNCTION stamp()`, "", func(s *site) {
		s.sync("shop", itemLines(`1|{"a": 1}|`, `2|{"a": 1}|`)...)
		s.Exec(`UPDATE item SET settings = settings || '{"x": 1}'`)
		s.sync("shop", itemLines(`1|{"a": 1}|`, `2|{"a": 2}|`, `3|{}|`)...)
		s.expect(allItems, "1|{a:1,x:1,latest:3}|NULL", "2|{a:2,x:1,latest:3}|NULL", "3|{latest:3}|NULL")
		s.differs("override 1 settings.x: 1, not NULL", "override 2 settings.x: 1, not NULL")
	})
}

func TestARowWaitsIfItsMergedCellIsRefused(t *testing.T) {
	eachRouteOfItems(t, taggedItemTable+`ALTER TABLE item ADD CHECK (cardinality(tags) < 4)`, "", func(s *site) {
		s.sync("shop", itemLines(`1|{"a": 1, "b": 1}|{a}`)...)
		s.Exec(`UPDATE item SET tags = '{a,x,y}', settings = '{"a": 7, "b": 1}'`)
		s.counts(s.sync("shop", itemLines(`1|{"a": 2, "b": 2}|{a,b}`)...), "waiting 1")
		s.differs("waiting 1", "override 1 settings.a: 7, not 2", "override 1 tags[x]: x, not NULL", "override 1 tags[y]: y, not NULL")
		s.releaseItem("1", "settings.a")
		s.releaseItem("1", "tags[x]")
		s.expect(allItems, "1|{a:2,b:1}|{a,y}")
		s.counts(s.run("shop"), "updated 1")
		s.expect(allItems, "1|{a:2,b:2}|{a,y,b}")
	})
}

func TestPartsOnASharedTarget(t *testing.T) {
	s := setup(t, taggedItemTable, shopOfItems(""), fed("outlet", "", itemsCouple+", "+mergedCells))
	s.sync("shop", itemLines(`1|{"a": 1}|{a}`, `2||`)...)
	s.sync("outlet", itemLines(`1|{"b": 1}|{b}`)...)
	s.Exec(`UPDATE item SET settings = settings || '{"x": 1}', tags = tags || '{x}' WHERE id = 1`)
	s.sync("shop", itemLines(`1|{"a": 2}|{a,c}`, `2||`)...)
	s.sync("outlet", itemLines(`1|{"b": 2}|{b}`)...)
	s.expect(allItems, "1|{a:2,x:1}|{a,x,c}", "2|NULL|NULL")
	s.sync("shop", itemLines(`2||`)...)
	s.run("outlet")
	s.expect(allItems, "1|{b:2,x:1}|{x,b}", "2|NULL|NULL")
	s.differs("override 1 settings.x: 1, not NULL", "override 1 tags[x]: x, not NULL")
}

func TestAMergedColumnThatChangesItsTypeStopsOnlyItsCouple(t *testing.T) {
	s := setup(t, taggedItemTable, shopOfItems(""), fed("outlet", "", itemsCouple+", columns: [settings]"))
	s.sync("shop", itemLines(`1|{}|{a}`)...)
	s.sync("outlet", itemLines(`1||`, `2||`)...)
	s.Exec(`ALTER TABLE item ALTER tags TYPE text; UPDATE item SET tags = 'no array' WHERE id = 1`)
	s.misconfigured("shop", `"tags" is text`)
	s.sync("outlet", itemLines(`2||`)...)
	s.expect(allItems, "1|{}|no array", "2|NULL|NULL")
}

func TestMissingSetWritesAMergedCellWhole(t *testing.T) {
	eachRouteOfItems(t, taggedItemTable, "missing: {set: {tags: {value: '{gone}'}}}", func(s *site) {
		s.sync("shop", itemLines(`1||{a}`, `2||{a}`, `3||{a}`)...)
		s.Exec(`UPDATE item SET tags = '{a,x}' WHERE id = 3`)
		s.sync("shop", itemLines(`1||{a}`)...)
		s.expect(allItems, "1|NULL|{a}", "2|NULL|{gone}", "3|NULL|{a,x}")
		s.sync("shop", itemLines(`1||{a}`, `2||{b}`, `3||{b}`)...)
		s.expect(allItems, "1|NULL|{a}", "2|NULL|{b}", "3|NULL|{x,b}")
	})
}

func TestTurningMergeOnAndOff(t *testing.T) {
	whole := fed("shop", "", itemsCouple+", columns: [settings, tags]")
	s := setup(t, taggedItemTable, whole)
	s.sync("shop", itemLines(`1|{"a": 1}|{a}`)...)
	s.Exec(`UPDATE item SET settings = settings || '{"x": 1}', tags = tags || '{x}'`)
	s.configure(shopOfItems(""))
	s.sync("shop", itemLines(`1|{"a": 2}|{b}`)...)
	s.differs("override 1 settings.x: 1, not NULL", "override 1 tags[x]: x, not NULL")
	s.configure(whole)
	s.sync("shop", itemLines(`1|{"a": 3}|{c}`)...)
	s.differs(`override 1 settings: {"a": 2, "x": 1}, not {"a": 3}`, "override 1 tags: {x,b}, not {c}")
}

func TestMergeIsRefusedWhereItHasNoMeaning(t *testing.T) {
	s := setup(t, taggedItemTable+`ALTER TABLE item ADD doc json, ADD "settings.a" text`, shopOfItems(""))
	for settings, fact := range map[string]string{
		"handle: [id], columns: {tags: {merge: keys}}":                                    `merge: keys needs a jsonb column, and "tags" is text[]`,
		"handle: [id], columns: {doc: {from: settings, merge: keys}}":                     `"doc" is json`,
		"handle: [id], columns: {settings: {merge: set}}":                                 "merge: set needs an array column",
		"handle: [id], columns: {settings: {merge: deep}}":                                "keys",
		"handle: [tags], columns: {tags: {merge: set}}":                                   `"tags" is in the handle`,
		"handle: [id], columns: {tags: {lookup: item, by: [id], take: tags, merge: set}}": "does not go with lookup",
		"handle: [id], columns: {settings: {merge: keys}, settings.a: tags}":              `"settings.a" is spelled like a part of "settings"`,
	} {
		s.configure(fed("shop", "", "name: items, target: item, "+settings))
		s.deliver("shop", itemLines(`1|{}|{}`)...)
		s.misconfigured("shop", fact)
	}
}
