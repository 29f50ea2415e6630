-- What a person's /scan covers when it names nothing, and their own list, which is kept whichever that is.
CREATE TABLE universes (
    person_id INTEGER PRIMARY KEY REFERENCES people,
    usual TEXT NOT NULL,
    own_json TEXT NOT NULL
);
