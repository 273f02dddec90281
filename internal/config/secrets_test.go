package config

import "testing"

func TestWhichValuesAreMasked(t *testing.T) {
	file := load(t, `streams:
  hr:
    source: {file: "${FILE}"}
    load: ${LOAD}
    scope: {region: "${REGION}"}
    couples:
      - {name: people, target: person, handle: id, where: "tenant = ${T} AND hmac(ssn, ${K}, 'sha256') <> ${PIN_KEY}"}
  web:
    source: {file: "https://example.org/${SHARE}/a.csv"}
`, Vars{
		Given: map[string]string{
			"FILE": "people-2027.csv", "LOAD": "snapshot", "REGION": "north-america", "T": "42", "K": `o'x\1234`, "PIN_KEY": "9911", "SHARE": "a1b2c3d4",
		},
		Environ: []string{"CRM_TOKEN=t0ken", "PWD=/srv/couplet", "USE_TOKEN=1", "KEYBOARD=german", "OTHER_URL=mysql://ann:p%40ssword@host/db"},
	})
	for message, want := range map[string]string{
		"/srv/couplet/people-2027.csv line 1: snapshot of north-america, tenant 42, german": "",
		`o'x\1234, E'o''x\\1234', "o'x\\1234"`:                                              `${K}, E'${K}', "${K}"`,
		"9911 t0ken https://example.org/a1b2c3d4/a.csv":                                     "${PIN_KEY} ${CRM_TOKEN} https://example.org/${SHARE}/a.csv",
		"wrong password p@ssword":                                                           "wrong password ${OTHER_URL}",
	} {
		if want == "" {
			want = message
		}
		equal(t, want, file.Mask(message))
		equal(t, want, file.Mask(want))
	}
}
