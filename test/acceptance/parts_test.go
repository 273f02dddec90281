package acceptance_test

import "testing"

func TestPartsOfCellsAreNamedByPaths(t *testing.T) {
	s := setup(t, `CREATE TABLE item (id int PRIMARY KEY)`, fed("shop", "couples: [{name: items, target: item, handle: [id]}]"))
	s.sync("shop", "id", "1")
	s.expect(`SELECT * FROM couplet.differing_parts('keys', 's', '{"a": {"b": 1, "c": null}, "x.y": [1], "": 1}', '{"a": {"b": 2}, "x.y": [1, 2], "größe": {"\"": "s"}}') ORDER BY path COLLATE "C"`,
		`s.""|1|NULL`, `s."x.y"|[1]|[1, 2]`, "s.a.b|1|2", "s.a.c|null|NULL", `s.größe."\""|NULL|"s"`)
	s.expect(`SELECT * FROM couplet.differing_parts('set', 't', '{a,b,NULL}', '{b,b,"NULL","c d"}') ORDER BY path COLLATE "C"`,
		`t["NULL"]|NULL|NULL`, `t["c d"]|NULL|c d`, "t[NULL]|NULL|NULL", "t[a]|a|NULL")
	s.expect(`SELECT couplet.merge_parts('keys', '{"a": {"b": 1, "c": 1}}', '{"d": 1}', '{"a": {"b": 1, "c": 2}}'), couplet.merge_parts('set', '{a,b,c}', '{d,a,b}', '{x,c,b}')`,
		`{"a": {"c": 2}, "d": 1}|{x,b,d}`)
}
