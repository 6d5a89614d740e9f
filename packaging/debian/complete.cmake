# CPack runs this on the installed files, to add what only the Debian package has.

set(root "${CPACK_TEMPORARY_DIRECTORY}")
file(WRITE "${root}/etc/OpenCL/vendors/heddle.icd" "/usr/lib/libheddle-opencl.so\n")
execute_process(COMMAND gzip -9 --no-name "${root}/usr/share/man/man1/heddle.1" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND chmod -R u=rwX,go=rX "${root}" COMMAND_ERROR_IS_FATAL ANY)
