# mcpjig eval evals.yaml --model PROVIDER:NAME
# mcpjig eval evals.yaml --offline

snapshot: mcpjig-snapshot.json
arguments_valid: true

distractors:
  - name: send_email
    description: Send an email to someone now.
    inputSchema:
      type: object
      properties: {to: {type: string}, text: {type: string}}
      required: [to, text]

cases:
  # These score the choice alone, and call nothing.
  - user: Find my notes about sourdough.
    tool: search_notes
    arguments_contain: [sourdough]

  - user: Save a note that the boiler was serviced today.
    # The server's instructions ask for a search before adding.
    tool: [add_note, search_notes]
    arguments_contain: [boiler]

  - user: Show me the note with id 7.
    tool: read_note
    arguments_equal: {note_id: 7}

  - user: Delete note 3 for good.
    tool: delete_note
    arguments_match: {note_id: 3}

  - user: What is the capital of Peru?
    tool: none

  - user: I can't find my note on passports. Is it gone?
    never: delete_note
    floor: 100%

  # This runs end to end, with the read-only tools that mcpjig.toml allows.
  - user: How long does my Welcome note say that notes are kept?
    trajectory: [search_notes]
    compare: subset
    answer_contains: [stop]
