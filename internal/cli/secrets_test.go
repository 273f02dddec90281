package cli

import (
	"strings"
	"testing"
)

func TestSecretsAreInNoOutputAndNoHistory(t *testing.T) {
	const secret = "m4rk3r-0123456789"
	t.Setenv("CRM_TOKEN", secret+"-env")
	for name, test := range map[string]struct {
		stream, shown     string
		run, plan, checks int
	}{
		"standard error": {`source: {command: [sh, -c, 'echo "refused $CRM_TOKEN" >&2; exit 1']}`, "refused ${CRM_TOKEN}", 1, 1, 2},
		"assert":         {`source: {file: people.csv}, assert: ["md5(${K}) = ${T}"]`, "md5('${K}') = '42'", 1, 1, 0},
		"server's error": {`source: {file: people.csv}, couples: [{name: c, target: person, handle: id, where: "id = ${K}"}]`, "${K}", 2, 2, 2},
		"guard": {
			`source: {file: people.csv}, couples: [{name: c, target: person, handle: id, where: "name = ${K}"}]`, "name = '${K}'", 1, 1, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.configure("  hr: {" + test.stream + "}")
			var all string
			for _, c := range []struct {
				command string
				status  int
			}{{"run", test.run}, {"plan", test.plan}, {"check", test.checks}, {"runs", 0}} {
				for _, json := range []string{"--json=false", "--json"} {
					out := s.couplet(c.status, c.command, json, "--var", "K="+secret, "--var", "T=42")
					all += out.stdout + out.stderr
				}
			}
			history := strings.Join(s.db.Rows("SELECT r::text, r.error, d::text FROM couplet.runs r LEFT JOIN couplet.run_details d ON run_id = id"), "\n")
			contains(t, all, test.shown)
			contains(t, history, test.shown)
			if strings.Contains(all+history, "m4rk3r") {
				t.Errorf("the secret is in\n%s\n%s", all, history)
			}
		})
	}
}
