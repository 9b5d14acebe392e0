from schemas import export, validation


def test_the_schema_files_are_those_of_the_classes():
    assert {path.name: path.read_text() for path in validation.FOLDER.iterdir()} == export.schema_files()
