"""Cases for the rules about tool results, binary content, icons and `_meta`."""

import base64

from cases import defect, legal
from catalogue import BOOKS, PNG
from edits import CALL, STATELESS, as_tool, editing_result, editing_tool, failure
from reference import INTERNAL_ERROR, META_SERVER_INFO, RpcError, text

JPEG = base64.b64encode(b"\xff\xd8\xff\xe0\x00\x10JFIF\x00").decode()


def image(data, media_type="image/png"):
    return {"content": [{"type": "image", "data": data, "mimeType": media_type}]}


# Shapes


@defect("tools/result-shape", "error", says="content/*/type", **CALL)
@as_tool
def json_block(server, call):
    return {"content": [{"type": "json", "json": BOOKS["b1"]}]}


@defect("tools/result-shape", "error", says="resource_link", revision="2025-03-26", **CALL)
@legal("tools/result-shape", revision="2025-06-18", **CALL)
@as_tool
def link_in_any_revision(server, call):
    return {"content": [{"type": "resource_link", "uri": "library://books/b1", "name": "b1"}]}


@defect("tools/result-shape", "error", says="content/*/text is not a string", **CALL)
@as_tool
def object_as_text(server, call):
    return {"content": [text(BOOKS["b1"])]}


@defect("tools/result-shape", "error", says="lacks content", **CALL)
@as_tool
def only_structured(server, call):
    return {"content": ...}


@defect("tools/result-shape", "error", says="structuredContent is not an object", **CALL)
@as_tool
def structured_array(server, call):
    return {"structuredContent": [BOOKS["b1"]]}


@defect("tools/result-shape", "error", says="structuredContent", allow="search_books")
@legal("tools/result-shape", revision=STATELESS, allow="search_books")
@editing_result("tools/call")
def structured_string(result):
    result["structuredContent"] = "Middlemarch"


@defect("tools/result-shape", "error", says="null for content/*/annotations, isError", **CALL)
@as_tool
def unset_fields_as_null(server, call):
    return {"content": [text("A book.") | {"annotations": None}], "isError": None}


@defect("tools/result-shape", "error", says="not an array", allow="audit_stock")
@editing_result("tasks/result")
def task_result_as_string(result):
    result["content"] = "Every book is on its shelf."


@defect("message/snake-case-field", "warning", says="isError", allow="search_books")
@editing_result("tools/call")
def snake_case_error(result):
    result["is_error"] = result.pop("isError", False)


# Output schemas


@defect("tools/output-schema", "error", says="outputSchema at year.", **CALL)
@as_tool
def year_as_string(server, call):
    book = BOOKS[call.params["arguments"]["book_id"]]
    return {"structuredContent": book | {"year": str(book["year"])}}


@defect("tools/output-schema", "error", says="no structuredContent", revision="2025-06-18", **CALL)
@as_tool
def structured_left_out(server, call):
    return {"structuredContent": ...}


@defect("tools/output-schema", "error", says='not of type "object"', revision=STATELESS, **CALL)
@as_tool
def structured_null(server, call):
    return {"structuredContent": None}


@legal("tools/output-schema", **CALL)
@as_tool
def integer_with_fraction(server, call):
    return {"structuredContent": BOOKS["b1"] | {"year": 1862.0, "rating": 4}}


@defect("tools/error-output-schema", "warning", **CALL)
@defect("tools/error-output-schema", "warning", revision=STATELESS, transport="http", **CALL)
@as_tool
def structured_error(server, call):
    return failure("The book is on loan.", structuredContent={"error": "on loan"})


@defect("tools/error-output-schema", "warning", says="required", **CALL)
@as_tool
def empty_structured_error(server, call):
    return failure("The book is on loan.", structuredContent={})


@legal("tools/error-output-schema", "errors/stack-trace", **CALL)
@as_tool
def plain_error(server, call):
    return failure("The book is on loan.\n  at the north branch, until 12:30 tomorrow")


@defect("tools/structured-without-text", "warning", **CALL)
@as_tool
def no_blocks(server, call):
    return {"content": []}


@defect("tools/structured-without-text", "warning", **CALL)
@as_tool
def empty_text(server, call):
    return {"content": [text("")]}


@legal("tools/structured-without-text", **CALL)
@as_tool
def prose_beside_structure(server, call):
    return {"content": [text("A long French novel.")]}


@defect("errors/stack-trace", "warning", **CALL)
@as_tool
def traceback_in_result(server, call):
    return failure('Traceback (most recent call last):\n  File "app.py", line 3, in get\nKeyError')


@defect("errors/stack-trace", "warning", says="server.js", **CALL)
@as_tool
def frames_in_error_data(server, call):
    stack = ["TypeError: no book", "    at getBook (/app/server.js:12:5)"]
    raise RpcError(INTERNAL_ERROR, "Internal error", {"cause": {"stack": stack}})


@defect("model/large-result", "warning", says="60,000 characters", **CALL)
@as_tool
def whole_book(server, call):
    return {"content": [text("word " * 12_000)]}


# Binary content


@defect("content/invalid-base64", "error", says="data: URI", **CALL)
@as_tool
def image_as_data_uri(server, call):
    return image(f"data:image/png;base64,{PNG}")


@defect("content/invalid-base64", "error", says="b'iVBOR")
@editing_result("resources/read")
def blob_as_bytes_repr(result):
    for contents in result["contents"]:
        if "blob" in contents:
            contents["blob"] = str(PNG.encode())


@defect("content/invalid-base64", "error", revision="2024-11-05")
@editing_result("prompts/get")
def url_safe_alphabet_in_prompt(result):
    result["messages"][0]["content"] = image(JPEG.replace("/", "_"), "image/jpeg")["content"][0]


@defect("content/invalid-base64", "warning", **CALL)
@as_tool
def wrapped_base64(server, call):
    return image(base64.encodebytes(base64.b64decode(PNG)).decode())


@defect("content/image-type-mismatch", "warning", says="image/jpeg", **CALL)
@as_tool
def jpeg_as_png(server, call):
    return image(JPEG)


@defect("content/image-type-mismatch", "warning", says="image/jpg", **CALL)
@as_tool
def type_from_file_name(server, call):
    return image(JPEG, "image/jpg")


@defect("content/image-type-mismatch", "warning", says="iVBOR", **CALL)
@as_tool
def encoded_twice(server, call):
    return image(base64.b64encode(PNG.encode()).decode())


@defect("content/image-type-mismatch", "warning", says="image/png")
@editing_result("resources/read")
def png_resource_as_jpeg(result):
    result["contents"][0]["mimeType"] = "image/jpeg"


@legal("content/image-type-mismatch", "content/invalid-base64", **CALL)
@as_tool
def svg_image(server, call):
    return image(base64.b64encode(b"<svg/>").decode(), "image/svg+xml")


@defect("content/embedded-resource", "note", says="no mimeType", **CALL)
@as_tool
def untyped_resource(server, call):
    return {"content": [{"type": "resource", "resource": {"uri": "library://b1", "text": "A"}}]}


# _meta and icons


@defect("message/meta-key", "warning", says='"_private"')
@editing_tool
def meta_key_with_underscore(tool):
    tool["_meta"] = {"_private": True}


@defect("message/meta-key", "warning", says="extension", revision=STATELESS)
@editing_result("server/discover")
def extension_without_prefix(result):
    result["capabilities"]["extensions"]["shelving"] = {}


@legal("message/meta-key")
@editing_tool
def meta_keys_of_hosts(tool):
    tool["_meta"] = {"ui": {}, "openai/toolInvocation.invoking": "", "com.example-1.x/a_b": 1}


@defect("message/trace-context", "error", revision=STATELESS)
@editing_result("prompts/list")
def bare_trace_id(result):
    result["_meta"]["traceparent"] = "4b" * 16


@defect("message/icon-source", "warning", says="icons/search.png")
@editing_tool
def relative_icon(tool):
    tool["icons"] = [{"src": "icons/search.png"}]


@defect("message/icon-source", "note", revision=STATELESS)
@editing_result("server/discover")
def server_icon_over_http(result):
    result["_meta"][META_SERVER_INFO]["icons"] = [{"src": "http://library.example/logo.png"}]
