# SPDX-License-Identifier: MIT
selftests: examples
ifeq ($(CHECK_PART),api)
check: $(if $(filter %.sh,$(CHECK_TESTS)),all examples)
endif
