# The couplet service reads this file. Add your streams, then: systemctl enable --now couplet
database: ${DATABASE_URL}
serve:
  # A generated token would end up in systemd's log.
  token: ${COUPLET_TOKEN}
streams:
  hr:
    source: {file: /var/lib/couplet/people.csv}
    schedule: "0 2 * * *"
    couples:
      - {name: people, target: person, handle: [emp_no]}
