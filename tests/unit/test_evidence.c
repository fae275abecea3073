#include "unit.h"

#include "core/report/json.h"

static void expect_json(cg_finding *finding, const char *part) {
    cg_buffer json = {0};
    cg_write_json(&json, &finding, 1, NULL);
    assert_contains(json.data, part);
    cg_buffer_free(&json);
    cg_finding_free(finding);
}

TEST(a_value_is_read_back_only_as_its_own_type) {
    cg_finding *finding = cg_finding_new();
    int64_t number;
    cg_add_string(finding, "file", "C:\\a \"b\"");
    cg_add_number(finding, "value", INT64_MIN);
    assert_string_equal(cg_string_evidence(finding, "file"), "C:\\a \"b\"");
    assert_true(cg_number_evidence(finding, "value", &number) && number == INT64_MIN);
    assert_null(cg_string_evidence(finding, "value"));
    assert_false(cg_number_evidence(finding, "file", &number));
    assert_false(cg_has_evidence(finding, "limit"));
    cg_finding_free(finding);
}

TEST(a_key_appears_once) {
    cg_finding *finding = cg_finding_new();
    cg_add_number(finding, "a", 1);
    cg_add_number(finding, "b", 2);
    cg_add_number(finding, "b", 3);
    cg_add_number(finding, "a", 4);
    cg_add_string(finding, "a", "");
    expect_json(finding, "\"evidence\": {\"b\": 3, \"a\": 4}");
}

TEST(every_type_is_written) {
    cg_finding *finding = cg_finding_new();
    cg_datum *list = cg_add_evidence(finding, "all", CG_EMPTY_LIST);
    const cg_datum values[] = {{CG_TYPE_NULL}, cg_boolean(false), cg_real(2),
                               cg_real(-0.1),  cg_string(NULL),   cg_unsigned(UINT64_MAX),
                               CG_EMPTY_LIST,  cg_string("x")};
    for (size_t i = 0; i < CG_COUNT(values); i++)
        cg_append_datum(&finding->arena, list, NULL, values[i]);
    cg_datum *object = cg_append_datum(&finding->arena, list, NULL, CG_EMPTY_OBJECT);
    cg_append_frame(&finding->arena, object, "site", &(cg_frame){.file = "a.py", .line = 3});
    expect_json(finding, "{\"all\": [null, false, 2.0, -0.1, 1.8446744073709552e+19, [], \"x\", "
                         "{\"site\": {\"file\": \"a.py\", \"line\": 3}}]}");
}

TEST(a_container_that_could_not_be_allocated_takes_nothing) {
    cg_arena arena = {0};
    assert_null(cg_append_datum(&arena, NULL, "a", cg_string("b")));
    cg_append_frame(&arena, NULL, "site", &(cg_frame){.file = "a.py"});
    assert_null(arena.chunks);
}

RUN_TESTS(T(a_value_is_read_back_only_as_its_own_type), T(a_key_appears_once),
          T(every_type_is_written), T(a_container_that_could_not_be_allocated_takes_nothing))
