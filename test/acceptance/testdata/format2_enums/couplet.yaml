database: ${TEST_DATABASE}
streams:
  sliced:
    source: {file: sliced.csv}
    history: &long 9999d
    scope: [mood]
    couples:
      - {name: moods, target: parent, handle: [mood], distinct: true, columns: {mood: mood}}
      - name: things
        target: thing
        handle: [k]
        columns: {k: k, mood: mood, moods: moods, grades: grades, parent_id: {lookup: parent, by: {mood: mood}}}
  viewed:
    source: {file: viewed.csv}
    history: *long
    couples: [{name: sizes, target: shirt, handle: [k]}]
  ordered:
    source: {file: ordered.csv}
    history: *long
    couples: [{name: sizes, target: coat, handle: [k], where: "size > 'small'"}]
