# The tools that the docs' examples call.
tools:
  - name: add
    description: Add two whole numbers.
    outputSchema:
      type: object
      properties: {result: {type: integer}}
      required: [result]
      x-fastmcp-wrap-result: true
    replies: [{when: {a: 2, b: 3}, text: "5", data: {result: 5}}]
  - {name: edit_note, description: Change a note., replies: [{changed: "notes://1"}]}
  - {name: build_index, description: Index a folder., text: Built.}
  - {name: search, description: Search for some text., text: Found.}
  - name: search_books
    description: Find books by their title.
    data: {total: 1, books: [{id: b2, title: Emma, year: 1815}]}
resources:
  - {uri: "notes://1", name: note, text: A note.}
