package acceptance_test

import "testing"

func TestACursorSourcesDeleteIsNoticedWithinADay(t *testing.T) {
	for setting, want := range map[string]string{"": "deleted 1", "full_every: never": ""} {
		t.Run(setting, func(t *testing.T) {
			s := setup(t, erpSchema+"INSERT INTO erp VALUES (1, 'Ana'), (2, 'Ben')",
				stream("erp", erpSource(joined("table: erp, cursor: at", setting))+", load: upsert, key: [id]", erpCouple))
			s.run("erp")
			s.Exec("DELETE FROM erp WHERE id = 2; UPDATE couplet.cursors SET full_at = now() - interval '23 hours'")
			s.counts(s.run("erp"), "")
			s.Exec("UPDATE couplet.cursors SET full_at = now() - interval '24 hours'")
			s.counts(s.run("erp"), want)
			s.justRan = "" // A full run may have work left.
		})
	}
}
