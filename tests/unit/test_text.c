#include "unit.h"

#include "core/base/buffer.h"
#include "core/probe/process.h"
#include "core/report/finding.h"
#include "core/report/names.h"

static void check(void (*put)(cg_buffer *, const char *), const char *text, const char *expected) {
    cg_buffer out = {0};
    put(&out, text);
    assert_string_equal(out.data, expected);
    cg_buffer_free(&out);
}

TEST(terminal_text_has_no_control_characters) {
    check(cg_buffer_put_printable, "a\033[2Jb\r\n\177", "a\\x1b[2Jb\\x0d\\x0a\\x7f");
    check(cg_buffer_put_printable, "\xc2\x9b \xe2\x80\xa8", "\\u009b \\u2028");
    check(cg_buffer_put_printable, "学習 🙂", "学習 🙂");
    check(cg_buffer_put_printable, "\x9b\xc0\xaf\xe3\x81", "\\x9b\\xc0\\xaf\\xe3\\x81");
}

TEST(json_is_always_valid_utf8) {
    check(cg_buffer_put_json, "\"\\\n", "\"\\\"\\\\\\u000a\"");
    check(cg_buffer_put_json, "é\xff\xed\xa0\x80", "\"é\\ufffd\\ufffd\\ufffd\\ufffd\"");
}

TEST(a_librarys_json_cannot_drive_a_terminal_or_a_runner) {
    check(cg_buffer_put_serialized_json, "[\"\\\"##[a ##vso[b \xc2\x9b\177é\"]",
          "[\"\\\"##\\u005ba ##vso\\u005bb \\u009b\\u007fé\"]");
    check(cg_buffer_put_valid_utf8, "é\xff\n", "é\xef\xbf\xbd\n");
}

TEST(names_lose_types_and_templates) {
    static const char *const cases[][2] = {
        {"main", "main"},
        {"void at::native::(anonymous namespace)::f<float, 4>(float*, int)", "at::native::f"},
        {"void at::native::<unnamed>::f(T *, long) [with T = float]", "at::native::f"},
        {"const std::pair<int, int> *ns::get(int) const", "ns::get"},
        {"run()::{lambda(int)#1}::operator()(int) const", "run::operator()"},
        {"lambda [](int)->auto::operator()(int)->auto", "lambda"},
        {"A::operator<(A const&)", "A::operator<"},
        {"f<(unterminated", "f"},
        {"operator(", "operator"},
        {"", ""},
    };
    for (size_t i = 0; i < CG_COUNT(cases); i++)
        assert_string_equal(cg_qualified_name(cases[i][0]).text, cases[i][1]);
    assert_string_equal(cg_plain_name("void a::b::f<a::c>(a::d)").text, "f");
}

TEST(paths_are_shortened) {
    assert_string_equal(cg_short_path("/w/.venv/lib/site-packages/torch/a.py", "/w"), "torch/a.py");
    assert_string_equal(cg_short_path("/w/src/a.py", "/w"), "src/a.py");
    assert_string_equal(cg_short_path("/web/a.py", "/w"), "/web/a.py");
}

TEST(sizes_read_well) {
    assert_string_equal(cg_size(1).text, "1 byte");
    assert_string_equal(cg_size(1536).text, "1.50 KiB");
    assert_string_equal(cg_size(UINT64_C(10) << 30).text, "10.00 GiB");
    assert_string_equal(cg_size(UINT64_MAX).text, "16.00 EiB");
}

TEST(times_are_utc) {
    char text[32];
    cg_format_time(1709251199, 7, text);
    assert_string_equal(text, "2024-02-29T23:59:59.007Z");
    cg_format_time(1798761600, 0, text);
    assert_string_equal(text, "2027-01-01T00:00:00.000Z");
}

RUN_TESTS(T(a_librarys_json_cannot_drive_a_terminal_or_a_runner), T(times_are_utc),
          T(terminal_text_has_no_control_characters), T(json_is_always_valid_utf8),
          T(names_lose_types_and_templates), T(paths_are_shortened), T(sizes_read_well))
