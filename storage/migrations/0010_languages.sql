-- A person with no language gets their app's. Whoever is here already has been using English, and keeps it.
UPDATE people SET preferences_json = json_set(preferences_json, '$.language', 'en')
WHERE json_extract(preferences_json, '$.language') IS NULL
    AND id IN (SELECT person_id FROM threads UNION SELECT person_id FROM identities);
