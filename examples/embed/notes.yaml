streams:
  notes:
    source: {connector: folder, settings: {path: notes}}
    couples:
      - {name: notes, target: note, handle: [id]}
