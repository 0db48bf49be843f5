// SPDX-License-Identifier: GPL-2.0
/* usage: parse_only FILE...  The benchmark's yardstick: json-c parses each file, and no more. */
#include <json-c/json.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct json_object *root = json_object_from_file(argv[i]);

		if (!root) {
			fputs(json_util_get_last_err(), stderr);
			return 1;
		}
		json_object_put(root);
	}
	return 0;
}
