streams:
  facilities:
    source: none
    table: public.room_register
    couples:
      - name: rooms
        target: room
        handle: [code]
