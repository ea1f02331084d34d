name: weather
tools:
  - name: get_forecast
    description: Today's weather in a city.
    inputSchema:
      type: object
      properties:
        city: {type: string, description: The city's English name.}
      required: [city]
    replies:
      - when: {city: Oslo}
        text: Snow, -4 C.
      - tool_error: "There is no station in {{ args.city }}."
